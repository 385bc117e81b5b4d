"""A person's computer for the client's tests: a home folder, git repositories, and the real `cairn` command."""

import contextlib
import io
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from client.commands.app import run_command
from client.storage import own_command


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def envelope(self):
        return json.loads(self.out if self.code == 0 else self.err)

    @property
    def data(self):
        assert self.code == 0, self.err
        return self.envelope["data"]


class Machine:
    def __init__(self, home: Path):
        home.mkdir(parents=True)
        self.home = home.resolve()
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_NAME": "Dev",
            "GIT_AUTHOR_EMAIL": "dev@example.test",
            "GIT_COMMITTER_NAME": "Dev",
            "GIT_COMMITTER_EMAIL": "dev@example.test",
        }

    def git(self, folder, *arguments, **environment):
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=self.environment | environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def repository(self, name, remote=None, branch="main"):
        folder = self.home / name
        self.git(self.home, "init", "-q", "-b", branch, name)
        if remote:
            self.git(folder, "remote", "add", "origin", remote)
        self.commit(folder, "Start the shop", "src/cart/tax_rules.py", date="2024-01-01T00:00:00Z")
        return folder

    def commit(self, folder, message, *files, date=None):
        for name in files:
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write(f"{message[:80]}\n")
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
        if files:
            self.git(folder, "add", "--", *files)
        self.git(folder, "commit", "-q", "--allow-empty", "--allow-empty-message", "-m", message, **dates)

    def run(self, folder, *arguments, stdin=b""):
        """The command as its own process."""
        return self.start(folder, [*own_command(), *arguments], stdin)

    def start(self, folder, command, stdin=b""):
        done = subprocess.run(command, cwd=folder, env=self.environment, input=stdin, capture_output=True, timeout=60)
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def cairn(self, folder, *arguments, stdin=b""):
        """The same command inside this process, which saves Python's start and Typer's import."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        streams = {"stdin": io.TextIOWrapper(io.BytesIO(stdin)), "stdout": out, "stderr": err}
        code = 0
        with (
            contextlib.chdir(folder),
            mock.patch.dict(os.environ, self.environment, clear=True),
            mock.patch.multiple("sys", argv=["client", *map(str, arguments)], **streams),
        ):
            try:
                run_command()
            except SystemExit as stop:
                code = stop.code
        return Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def hook(self, folder, payload, agent="claude-code"):
        """What the hook printed, parsed. It must exit 0 and keep stderr silent, whatever happens."""
        raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        result = self.run(folder, "hook", agent, stdin=raw)
        assert (result.code, result.err) == (0, "")
        return json.loads(result.out) if result.out else None

    def log_in(self, caller, url=None):
        result = self.cairn(self.home, "login", url or caller.url, "--key", "-", stdin=f"{caller.key}\r\n".encode())
        assert result.code == 0, result.err

    def spooled(self):
        return sorted(self.home.glob(".local/state/cairn/*/spool/[0-9]*"))
