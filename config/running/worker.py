"""The Celery worker and beat processes."""

import os
import socket
import threading
import warnings

from celery.beat import Scheduler, Service
from celery.exceptions import SecurityWarning
from kombu.exceptions import KombuError
from redis import RedisError

from config.problems import OperatorError
from config.running.database import cause_of
from workers.app import app


def run(queues: list[str], threads: int, *, with_beat: bool) -> None:
    # Celery's warning about root concerns pickled messages, which we never accept.
    warnings.simplefilter("ignore", SecurityWarning)
    # Django's checks would load every view, which a worker never needs.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    if with_beat:
        # A thread, where Celery's own `--beat` would fork a second copy of the application.
        threading.Thread(target=_beat_or_exit, name="beat", daemon=True).start()
    app.worker_main(
        [
            "--quiet",
            "worker",
            "--pool=threads",
            f"--concurrency={threads}",
            f"--queues={','.join(queues)}",
            f"--hostname={'-'.join(queues)}-{os.getpid()}@%h",
            "--loglevel=warning",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )


def ping() -> None:
    try:
        replies = app.control.ping(timeout=3) or []
    except (KombuError, RedisError) as error:
        raise OperatorError(f"Cannot reach Redis ({cause_of(error)}): start it, or correct REDIS_URL.") from error
    if not any(name.endswith(f"@{socket.gethostname()}") for reply in replies for name in reply):
        raise OperatorError("No worker on this machine answers: start one with `python -m config worker`.")


def beat() -> None:
    # The schedule only holds short intervals, so nothing about it needs to be kept on disk.
    Service(app, scheduler_cls=Scheduler).start()


def _beat_or_exit() -> None:
    try:
        beat()
    finally:
        # A worker without its beat would look healthy and never sweep. Ending it gets both restarted.
        threading.Timer(1, os._exit, [1]).start()
