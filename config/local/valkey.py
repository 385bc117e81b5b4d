"""The embedded Valkey: loopback only, with a password. It keeps nothing on disk, since Postgres holds the truth."""

import socket
from contextlib import suppress
from pathlib import Path

from config.local import places
from config.local.processes import LOOPBACK, Child


class Valkey(Child):
    def __init__(self, programs: Path, folder: Path, *, port: int, password: str) -> None:
        self.port, self.password = port, password
        self.settings_file = folder / "valkey.conf"
        server = programs / "valkey-server"
        super().__init__(
            "valkey",
            [server if server.exists() else programs / "redis-server", self.settings_file],
            log=folder / "valkey.log",
            cwd=folder,
            env={"LC_ALL": "C"},
        )

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{LOOPBACK}:{self.port}/0"

    def spawn(self) -> None:
        # In a file, because every user of the machine can read a command line.
        settings = [
            f"bind {LOOPBACK}",
            f"port {self.port}",
            f"requirepass {self.password}",
            'save ""',
            "maxmemory 128mb",
            # Only cached values expire, so Celery's queues are never evicted.
            "maxmemory-policy volatile-lru",
            "loglevel warning",
        ]
        places.write_private(self.settings_file, "\n".join(settings) + "\n")
        super().spawn()

    def answers(self) -> bool:
        with suppress(OSError), socket.create_connection((LOOPBACK, self.port), timeout=1) as connection:
            connection.sendall(f"AUTH {self.password}\r\n".encode())
            return connection.recv(16).startswith(b"+OK")
        return False
