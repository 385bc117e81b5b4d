"""Gets Postgres and Valkey from conda-forge, once for each user of a machine."""

import fcntl
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from config.local import places
from config.problems import OperatorError

POSTGRES_MAJOR = 18
PLATFORMS = {("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "x86_64"), ("Darwin", "arm64")}
USE_OUTSIDE_SERVERS = "set DATABASE_URL and REDIS_URL to servers of your own"


def servers() -> Path:
    """The folder that holds `postgres`, `pg_dump`, `valkey-server` and their companions."""
    postgres = [f"postgresql={POSTGRES_MAJOR}", "pgvector>=0.8"]
    return install(
        f"servers-{POSTGRES_MAJOR}",
        "Postgres, pgvector and Valkey",
        [*postgres, "valkey-server"],
        # conda-forge does not build Valkey for every platform, and Redis speaks the same protocol.
        [*postgres, "redis-server"],
    )


def postgres_tool(name: str, major: int) -> Path:
    """`pg_dump` or the like, of the server's own version: an older one refuses it, and a newer one's SQL may fail."""
    embedded = places.cache_dir() / "programs" / f"servers-{major}" / "bin" / name
    for candidate in (embedded, Path(f"/usr/lib/postgresql/{major}/bin", name), Path(shutil.which(name) or name)):
        if candidate.is_absolute() and candidate.exists():
            version = subprocess.run([candidate, "--version"], capture_output=True, text=True, check=False).stdout
            if f"(PostgreSQL) {major}." in version:
                return candidate
    return install(f"postgres-{major}", f"the tools of Postgres {major}", [f"postgresql={major}"]) / name


def install(name: str, title: str, *choices: list[str]) -> Path:
    """Install the first list of packages that conda-forge can satisfy, and return its `bin` folder."""
    prefix = places.cache_dir() / "programs" / name
    finished = prefix / ".installed"
    if places.is_root() and not places.open_to_others(places.cache_dir()):
        raise OperatorError(
            f"Postgres cannot run as root and other users cannot enter {places.cache_dir()}: "
            "set CAIRN_CACHE_DIR to a folder that they can, such as /var/cache/cairn."
        )
    if finished.exists():
        return prefix / "bin"

    _require_supported_platform()
    try:
        for folder in (places.cache_dir(), prefix.parent):
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                folder.chmod(0o755)
        lock = prefix.with_name(f"{name}.lock").open("w")
    except OSError as error:
        raise OperatorError(
            f"Cannot write to {places.cache_dir()} ({error.strerror}): set CAIRN_CACHE_DIR to a folder that you own."
        ) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            print(f"Installing {title} from conda-forge into {prefix} (first start only).", file=sys.stderr)
            _download(prefix, title, choices)
            finished.touch()
    return prefix / "bin"


def _require_supported_platform() -> None:
    system, machine = platform.system(), platform.machine()
    musl = system == "Linux" and platform.libc_ver()[0] != "glibc"
    if musl or (system, machine) not in PLATFORMS:
        name = f"{system} {machine}{' without glibc' if musl else ''}"
        raise OperatorError(f"Cairn has no built-in Postgres for {name}: {USE_OUTSIDE_SERVERS}.")


def _download(prefix: Path, title: str, choices: tuple[list[str], ...]) -> None:
    # The programs have their own path compiled in, so they are installed in place, over any unfinished attempt.
    shutil.rmtree(prefix, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=".download-") as scratch:
        script = Path(__file__).with_name("download.py")
        command: list[str | Path] = [
            sys.executable,
            "-P",
            script,
            prefix,
            scratch,
            *(" ".join(choice) for choice in choices),
        ]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, umask=0o022, check=False)
    if result.returncode != 0:
        cause = result.stdout.strip() or f"the installer ended with status {result.returncode}"
        raise OperatorError(
            f"Could not get {title} from conda-forge ({cause}): "
            f"connect to the network (HTTPS_PROXY is honoured) and start again, or {USE_OUTSIDE_SERVERS}."
        )
