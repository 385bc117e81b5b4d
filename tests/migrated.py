"""A Postgres cluster with every migration applied. Copying it takes a fraction of the time that migrating does."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

from config.local import places, programs
from config.local.postgres import Postgres
from config.local.processes import free_port

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("*/migrations/*.py", "accounts/tenancy.py", "config/apps.py", "config/local/postgres.py")
LIBRARIES = ("django", "django-allauth", "django-oauth-toolkit")
KEPT_SECONDS = 24 * 3600


def copy_migrated_cluster(target):
    clusters = places.cache_dir() / "test-clusters"
    clusters.mkdir(parents=True, exist_ok=True)
    cluster = clusters / _fingerprint()
    with cluster.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not cluster.exists():
            for old in clusters.glob("*/"):
                if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                    shutil.rmtree(old, ignore_errors=True)
                    old.with_suffix(".lock").unlink(missing_ok=True)
            _migrate(cluster.with_suffix(".draft")).rename(cluster)
        shutil.copytree(cluster, target)


def _fingerprint():
    sources = [path.read_bytes() for pattern in SOURCES for path in sorted(ROOT.glob(pattern))]
    return hashlib.sha256(repr([sources, [*map(version, LIBRARIES)]]).encode()).hexdigest()[:16]


def _migrate(folder):
    shutil.rmtree(folder, ignore_errors=True)
    postgres = Postgres(programs.servers(), folder, port=free_port(), password="draft", settings={"fsync": "off"})
    postgres.prepare()
    settings = {"DATABASE_URL": postgres.url, "REDIS_URL": "redis://unused", "CAIRN_SECRET_KEY": "unused"}
    try:
        postgres.start()
        subprocess.run([sys.executable, "-m", "config", "migrate"], cwd=ROOT, env=os.environ | settings, check=True)
    finally:
        postgres.stop()
    return folder
