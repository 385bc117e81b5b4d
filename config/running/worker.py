"""The Celery worker and beat processes."""

import os
import threading

from celery.beat import Scheduler, Service

from workers.app import app


def run(queues: list[str], threads: int, *, with_beat: bool) -> None:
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


def beat() -> None:
    # The schedule only holds short intervals, so nothing about it needs to be kept on disk.
    Service(app, scheduler_cls=Scheduler).start()


def _beat_or_exit() -> None:
    try:
        beat()
    finally:
        # A worker without its beat would look healthy and never sweep. Ending it gets both restarted.
        threading.Timer(1, os._exit, [1]).start()
