"""A pytest plugin that gives each test process a throwaway Postgres and Valkey, before Django reads its settings."""

import gc
import os
import secrets
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from config.local import places, programs
from config.local.postgres import Postgres
from config.local.processes import free_port
from config.local.valkey import Valkey
from config.problems import OperatorError
from tests.migrated import copy_migrated_cluster

# These servers are never restarted, so they can do without durability. The fault tests run their own.
THROWAWAY = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "128MB", "max_connections": "200"}
# What only the system's package manager provides, by the marker of the tests that need it.
SYSTEM_PROGRAMS = {"browser": "chromium", "pgbouncer": "pgbouncer"}


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    folder = Path(tempfile.mkdtemp(prefix="cairn-test-"))
    early_config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    (folder / "data").mkdir()
    os.environ.update(
        CAIRN_SECRET_KEY=secrets.token_urlsafe(48),
        CAIRN_DATA_DIR=str(folder / "data"),
        CAIRN_CACHE_DIR=str(places.cache_dir()),
    )
    try:
        installed = programs.servers()
        postgres = Postgres(
            installed, folder / "postgres", port=free_port(), password=secrets.token_hex(16), settings=THROWAWAY
        )
        valkey = Valkey(installed, folder, port=free_port(), password=secrets.token_hex(16))
        os.environ.update(DATABASE_URL=postgres.url, REDIS_URL=valkey.url)
        if runs_tests(early_config.known_args_namespace):
            copy_migrated_cluster(postgres.folder)
            postgres.prepare()
            for server in (postgres, valkey):
                early_config.add_cleanup(server.stop)
                server.start()
    except OperatorError as error:
        raise pytest.UsageError(str(error)) from error


def runs_tests(options):
    """False for `--help`, and for the xdist controller, whose workers start servers of their own."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        return True
    return not (options.help or options.version or getattr(options, "numprocesses", None))


@pytest.fixture
def public_folder():
    """Unlike tmp_path, one that other users can enter."""
    with tempfile.TemporaryDirectory(prefix="cairn-test-", dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def pytest_configure(config):
    for marker, program in SYSTEM_PROGRAMS.items():
        config.addinivalue_line("markers", f"{marker}: needs {program} on PATH")


def left_out():
    """The markers whose program is missing. CI leaves nothing out: there, such a test fails."""
    if os.environ.get("CI"):
        return []
    return [marker for marker, program in SYSTEM_PROGRAMS.items() if not shutil.which(program)]


def pytest_collection_modifyitems(config, items):
    markers = left_out()
    unable = [item for item in items if any(item.get_closest_marker(marker) for marker in markers)]
    if unable:
        config.hook.pytest_deselected(items=unable)
        items[:] = [item for item in items if item not in unable]


def pytest_collection_finish():
    # Everything is imported by now, and each full collection would search it all again.
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_terminal_summary(terminalreporter):
    for marker in left_out():
        terminalreporter.write_line(
            f"Tests marked `{marker}` are left out: install {SYSTEM_PROGRAMS[marker]} for them."
        )
