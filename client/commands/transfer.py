"""`cairn import` and `cairn export`."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer

from client.api import API, Server, given, with_query
from client.commands.invocation import logged_in
from client.commands.output import fail, progress, say, show_fields, succeed
from client.errors import ClientError
from client.git_history import GitImport
from client.repository import require_repository
from client.settings import Settings
from client.uploads import BLOCK, as_one_file, upload

TRANSFER_SECONDS = 300
POLL_SECONDS = 0.25


def import_(
    source: Annotated[str, typer.Argument(help="git for this repository's history; else a file, a folder, or -.")],
    everything: Annotated[bool, typer.Option("--all", help="git: send every commit, not only the new.")] = False,
    wait: Annotated[bool, typer.Option(help="Files: wait until the server has finished.")] = True,
) -> None:
    """Import git history, an export of Cairn or engram, a ztlctl vault, JSON Lines, CSV or Markdown."""
    server, settings = logged_in("import", timeout=TRANSFER_SECONDS)
    if source == "git":
        _import_history(server, settings, everything)
    elif source == "-":
        with tempfile.NamedTemporaryFile(prefix="input-") as piped:
            shutil.copyfileobj(sys.stdin.buffer, piped)
            piped.flush()
            _import_file(server, settings, Path(piped.name), wait)
    else:
        _import_file(server, settings, Path(source), wait)


def export(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Every project that you may read.")] = False,
) -> None:
    """Export this project as JSON Lines; outside a repository, every project."""
    server, settings = logged_in("export", timeout=TRANSFER_SECONDS)
    path = with_query(f"{API}/export", {"project": None if everywhere else settings.project})
    if output is None or str(output) == "-":
        _download(server, path, sys.stdout.buffer, lambda _: None)
        return
    # Beside the target and renamed at the end, so that a broken download never replaces a good export.
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".cairn-") as scratch, progress() as bars:
        draft = Path(scratch) / "export"
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            lines = _download(server, path, file, partial(bars.advance, bars.add_task("Exporting", total=None)))
        draft.replace(output)
    succeed({"file": str(output), "lines": lines}, lambda _: say(f"Wrote {lines:,} lines to {output}."))


def _import_history(server: Server, settings: Settings, everything: bool) -> None:
    history = GitImport(settings, require_repository(settings.folder), everything=everything)
    with progress() as bars:
        report = history.run(server, partial(bars.advance, bars.add_task("Importing commits", total=history.total)))
    succeed(report, _show_history, warnings=report.pop("warnings"))


def _show_history(report: dict[str, Any]) -> None:
    branch = report["branch"] or "HEAD"
    say(f"Commits of {branch}: {report['created']:,} imported, {report['unchanged']:,} already there.")
    if report["shortened"]:
        say(f"Kept only the first 100 files or 100,000 characters of {report['shortened']:,}.")
    if report["empty"]:
        say(f"Left out {report['empty']:,} without a message.")


def _import_file(server: Server, settings: Settings, source: Path, wait: bool) -> None:
    with as_one_file(source) as file, progress() as bars:
        sending = bars.add_task("Uploading", total=file.stat().st_size)
        job = upload(server, file, given({"project": settings.project}), partial(bars.advance, sending))
        bars.add_task("Importing", total=None)
        while wait and job["status"] not in ("done", "failed"):
            time.sleep(POLL_SECONDS)
            job = server.get(f"{API}/imports/{job['id']}")
    if job["status"] == "failed":
        fail({"code": "IMPORT_FAILED", "message": job.get("error") or job["report"].get("error")}, job)
    succeed(
        job, lambda _: show_fields({"import": job["id"], "status": job["status"], **job["report"]}), ids=[job["id"]]
    )


def _download(server: Server, path: str, target: BinaryIO, advance: Callable[[int], None]) -> int:
    lines = 0
    with server.open("GET", path, None, {}) as reply:
        if reply.status != 200:
            raise server.failure(reply, reply.read())
        while block := reply.read(BLOCK):
            try:
                target.write(block)
            except OSError as error:  # or it would be reported as the server's fault
                raise ClientError(f"The export cannot be written: {error.strerror}.") from error
            lines += block.count(b"\n")
            advance(len(block))
    return lines
