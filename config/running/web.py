"""The web process."""

import socket
from typing import Any

import uvicorn

APP = "config.asgi:application"
OPTIONS: dict[str, Any] = {
    "loop": "uvloop",
    "http": "httptools",
    "ws": "none",
    "lifespan": "on",
    # Longer than the idle time of proxies and agents, so that it is never this end that closes as they send.
    "timeout_keep_alive": 650,
    "timeout_graceful_shutdown": 5,
    "log_config": None,
    "log_level": "warning",
    "access_log": False,
    "server_header": False,
}


def run(host: str, port: int, processes: int) -> None:
    # Loading the application on a busy machine takes longer than uvicorn allows a process by default.
    uvicorn.run(APP, host=host, port=port, workers=processes, timeout_worker_healthcheck=30, **OPTIONS)


def run_on(descriptor: int) -> None:
    """Serve on a socket that the supervisor holds, where requests wait while a web process is replaced."""
    listener = socket.socket(fileno=descriptor)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    uvicorn.Server(uvicorn.Config(APP, **OPTIONS)).run([listener])
