"""One child process: started so that it cannot outlive its parent, and stopped together with its own children."""

import ctypes
import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import psutil

from config.problems import OperatorError

LOOPBACK = "127.0.0.1"
PR_SET_PDEATHSIG = 1


class Child:
    """Start it from the main thread: Linux ends a child when the thread that started it ends."""

    stop_signal = signal.SIGTERM
    stop_seconds = 10.0

    def __init__(self, name: str, command: Sequence[str | Path], *, log: Path | None = None, **options: Any) -> None:
        self.name = name
        self.command = command
        self.log = log
        self.options = options
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def spawn(self) -> None:
        with self.log.open("ab") if self.log else nullcontext() as output:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # Ctrl-C then reaches the parent alone, which stops its children in the right order. Not a new
                # session: Linux may share the CPU evenly between sessions, whatever their priority.
                process_group=0,
                preexec_fn=_signal_when_orphaned(self.stop_signal),
                **self.options,
            )

    def answers(self) -> bool:
        return True

    def start(self, seconds: float = 120) -> None:
        """Spawn it and wait until it answers."""
        self.spawn()
        self.wait_until_it_answers(seconds)

    def wait_until_it_answers(self, seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while self.running and time.monotonic() < deadline:
            if self.answers():
                return
            time.sleep(0.03)
        where = f"the end of {self.log}" if self.log else "its messages above"
        raise OperatorError(f"The {self.name} process did not start: see {where}.")

    def wait(self) -> int:
        return self.process.wait() if self.process else 0

    def ending(self) -> str:
        status = self.wait()
        return f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"

    def ask_to_stop(self) -> None:
        if self.process and self.running:
            self.process.send_signal(self.stop_signal)
            self.process.send_signal(signal.SIGCONT)

    def stop(self) -> None:
        self.ask_to_stop()
        self.wait_until_stopped()

    def wait_until_stopped(self) -> None:
        if self.process and self.running:
            try:
                self.process.wait(self.stop_seconds)
            except subprocess.TimeoutExpired:
                kill_family(self.process.pid)
                self.process.wait()


def kill_family(pid: int) -> None:
    """SIGKILL a process and all its descendants, and wait until they have let go of their ports and files."""
    family = []
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        # Stopped first, so that it starts no child between the listing and the kill.
        parent.suspend()
        family = [*parent.children(recursive=True), parent]
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + 10
    while any(is_alive(process.pid) for process in family) and time.monotonic() < deadline:
        time.sleep(0.01)


def is_alive(pid: int) -> bool:
    """A zombie counts as dead: in a container without an init process, nobody ever collects it."""
    try:
        process = psutil.Process(pid)
        # On Linux a process is called a zombie as soon as its first thread has ended.
        return process.status() != psutil.STATUS_ZOMBIE or (psutil.LINUX and process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False


def free_port() -> int:
    """A loopback port below the range that outgoing connections use, so it stays free while a server restarts."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, port))
            return port


def _signal_when_orphaned(number: int) -> Callable[[], None] | None:
    if sys.platform != "linux":
        return None
    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

    def arrange() -> None:
        prctl(PR_SET_PDEATHSIG, int(number))
        if os.getppid() != parent:
            os._exit(1)

    return arrange
