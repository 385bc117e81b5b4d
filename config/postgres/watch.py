"""Noticing that Postgres has stopped answering.

A frozen server still acknowledges packets and enforces no timeout, so a statement would wait for ever. A slow
statement differs from it in one way: the server accepts new connections meanwhile.
"""

import threading
import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import make_conninfo

T = TypeVar("T")

PATIENCE_SECONDS = 1.0
PROBE_SECONDS = 2  # the least that libpq allows
RETRY_SECONDS = 0.25


class Outage:
    """What this process knows about Postgres being away. While it is, one thread probes and the others fail at once."""

    def __init__(self) -> None:
        self._next_probe: float | None = None
        self._probing = threading.Lock()

    def begin(self) -> None:
        self._next_probe = time.monotonic() + RETRY_SECONDS

    def refuse_while_it_lasts(self, parameters: dict[str, Any]) -> None:
        if (due := self._next_probe) is None:
            return
        if time.monotonic() < due or not self._probing.acquire(blocking=False):
            raise psycopg.OperationalError("Postgres is not answering.")
        try:
            self.check(parameters)
        finally:
            self._probing.release()

    def check(self, parameters: dict[str, Any]) -> None:
        """End the outage if a new connection succeeds. Otherwise begin or prolong it, and raise."""
        try:
            psycopg.connect(**{**parameters, "connect_timeout": PROBE_SECONDS}).close()
        except psycopg.OperationalError:
            self.begin()
            raise
        self._next_probe = None


outage = Outage()


class WatchedConnection(psycopg.Connection[Any]):
    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watching(gen), *args, **kwargs)

    def _watching(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """Pass psycopg's exchange through. It is resumed with nothing ready about ten times a second."""
        patience, frozen = PATIENCE_SECONDS, False
        probe_at = time.monotonic() + patience
        try:
            awaited = next(exchange)
            while True:
                if ready := (yield awaited):
                    frozen = False
                elif frozen:
                    self.pgconn.finish()
                    outage.begin()
                    raise psycopg.OperationalError("Postgres stopped answering.")
                elif time.monotonic() > probe_at:
                    frozen = self._server_is_frozen()
                    patience = min(2 * patience, 5)
                    probe_at = time.monotonic() + patience
                awaited = exchange.send(ready)
        except StopIteration as finished:
            result: T = finished.value
            return result

    def _server_is_frozen(self) -> bool:
        # This connection's own server, where DATABASE_URL lists several.
        info = self.info
        address = make_conninfo(
            info.dsn, host=info.host, hostaddr=info.hostaddr, port=info.port, connect_timeout=PROBE_SECONDS
        )
        try:
            psycopg.connect(address, password=info.password).close()
        except psycopg.OperationalError as error:
            # A refusal, such as "too many clients", is an answer.
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False
