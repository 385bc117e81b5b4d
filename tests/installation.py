"""A real `cairn serve` with its own data folder, for tests and benchmarks that need whole processes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx2
import psutil
import psycopg

from config.local.folder import DataFolder
from config.local.processes import Child, free_port, kill_family
from tests.migrated import ROOT, copy_migrated_cluster

CONFIG = [sys.executable, "-P", "-m", "config"]


def environment(**settings):
    """This process's environment, less whatever leads to the test process's own servers."""
    ours = ("CAIRN_", "DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    cache = {"CAIRN_CACHE_DIR": os.environ.get("CAIRN_CACHE_DIR", "")}
    defaults = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "", "CAIRN_EMBEDDINGS": "off"}
    return inherited | cache | defaults | {name: str(value) for name, value in settings.items()}


def run_config(*arguments, env, command=CONFIG):
    command = [*command, *map(str, arguments)]
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180)


def bootstrap(name, **how):
    result = run_config("admin", "bootstrap", "--org", name, "--email", f"owner@{name}.example", "--json", **how)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["key"]


def exported(api):
    """An export's records, less its first line, which has the time of the export."""
    return [json.loads(line) for line in api.get("/export").raise_for_status().content.splitlines()[1:]]


def eventually(condition, seconds=90):
    """The condition's first true value. The limit only ends a test that would hang; it measures nothing."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"still false after {seconds} s"
        # Ever less often, since asking takes time from the workers that are being waited for.
        time.sleep(min(0.1 + waited / 50, 1))
    return value


def is_ready(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/readyz", timeout=10, verify=False, trust_env=False).status_code == 200
    return False


class Api(httpx2.Client):
    """One key's view of the REST API."""

    def __init__(self, url, key, **options):
        headers = {"Authorization": f"Bearer {key}"} | options.pop("headers", {})
        super().__init__(base_url=f"{url}/api/v1", headers=headers, timeout=30, trust_env=False, **options)
        self.key = key

    def save(self, content, headers=None, **fields):
        return self.post("/observations", json={"project": "shop", "content": content, **fields}, headers=headers)

    def search(self, query, **fields):
        return self.post("/search", json={"project": "shop", "query": query, **fields})

    def found(self, query, **fields):
        return [row["id"] for row in self.search(query, **fields).raise_for_status().json()["results"]]

    def observations(self):
        page = self.get("/observations", params={"project": "shop", "limit": 100}).raise_for_status().json()
        rows = page["results"]
        while page["next"]:
            following = {"project": "shop", "limit": 100, "cursor": page["next"]}
            page = self.get("/observations", params=following).raise_for_status().json()
            rows += page["results"]
        return rows

    def has_caught_up(self):
        reply = self.get("/status")
        return reply.is_success and reply.json()["backlog"] == 0


class Installation:
    def __init__(self, folder, *arguments, port=None, command=CONFIG, from_nothing=False, **settings):
        self.command = command
        self.folder = DataFolder(folder / "data")
        if not (from_nothing or "DATABASE_URL" in settings or self.folder.path.exists()):
            copy_migrated_cluster(self.folder.path / "postgres")
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = environment(CAIRN_DATA_DIR=self.folder.path, **settings)
        self.log = folder / "serve.log"
        serve = [*command, "serve", f"--port={self.port}", *arguments]
        self.supervisor = Child("serve", serve, log=self.log, env=self.env, cwd=folder)
        self.supervisor.stop_seconds = 90

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Returns what this start printed."""
        self.log.write_text("")
        self.supervisor.spawn()
        eventually(lambda: "Cairn is ready" in self.log.read_text() or not self.supervisor.running, seconds=300)
        assert self.supervisor.running, self.log.read_text()
        return self.log.read_text()

    def stop(self):
        self.supervisor.stop()

    def admin(self, *arguments):
        return run_config("admin", *arguments, env=self.env, command=self.command)

    def organization(self, name):
        return Api(self.url, bootstrap(name, env=self.env, command=self.command))

    def setting(self, name):
        return self.folder.running_settings()[name]

    def database(self):
        return psycopg.connect(self.setting("DATABASE_URL"), autocommit=True)

    def processes(self, name=None):
        """One child with its descendants, or all of the installation."""
        parent = psutil.Process(self.folder.process_ids()[name] if name else self.supervisor.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self, name):
        """SIGKILL a child, and wait until the supervisor has started another."""
        pid = self.folder.process_ids()[name]
        kill_family(pid)
        eventually(lambda: self.folder.process_ids().get(name, pid) != pid)

    def kill_everything(self):
        kill_family(self.supervisor.process.pid)
        self.supervisor.wait()

    @contextmanager
    def frozen(self, name):
        self.processes(name)[0].suspend()
        family = self.processes(name)
        _signal_all(family, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal_all(family, signal.SIGCONT)


def _signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
