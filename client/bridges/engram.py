"""`cairn bridge engram`: engram's port on loopback, for its hooks, which know neither a host nor a key."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import Any
from urllib.parse import quote, unquote

from client import VERSION
from client.api import Server
from client.errors import ClientError, ServerAway
from client.replies import JSON
from client.settings import Settings
from client.spool import Spool

PREFIX = "/compat/engram"
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
# Not Sec-Fetch-Mode: Node's fetch, which engram's OpenCode plugin may use, sends that one too.
BROWSER_HEADERS = ("Origin", "Referer", "Sec-Fetch-Site", "Sec-Fetch-Dest")
# The hooks' writes. They ignore the reply, so these can wait; a caller that needs an id is told of the outage.
WRITES_THAT_WAIT = re.compile(r"/(sessions|sessions/.+/end|prompts|observations/passive)")
TRANSFERS = ("/import", "/export")
MAX_BODY, MAX_IMPORT = 16_000_000, 1_000_000_000
SECONDS, TRANSFER_SECONDS, RETRY_SECONDS = 10, 600, 2
BLOCK = 1 << 16


class EngramBridge(ThreadingHTTPServer):
    def __init__(self, settings: Settings, port: int) -> None:
        self.settings = settings
        self.spool = Spool(settings.state)
        self._stopped = Event()
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            raise ClientError(f"Port {port} cannot be used ({error.strerror}). Is `engram serve` running?") from error
        Thread(target=self._keep_sending, daemon=True).start()

    def server_close(self) -> None:
        self._stopped.set()
        super().server_close()

    def _keep_sending(self) -> None:
        server = Server(self.settings.url, self.settings.key, timeout=SECONDS)
        while not self._stopped.wait(RETRY_SECONDS):
            with suppress(ClientError, OSError):
                self.spool.send(server)


class Handler(BaseHTTPRequestHandler):
    server: EngramBridge
    timeout = 30

    def serve(self) -> None:
        route = self.path.partition("?")[0]
        length = self.headers.get("Content-Length", "0")
        limit = MAX_IMPORT if route == "/import" else MAX_BODY
        if self._comes_from_browser():
            self._refuse(HTTPStatus.FORBIDDEN, "This bridge acts with your key, so it does not answer browsers.")
        elif not route.startswith("/") or ".." in re.split(r"[/\\]", unquote(route)):
            self._refuse(HTTPStatus.BAD_REQUEST, "This bridge serves only engram's routes.")
        elif "Transfer-Encoding" in self.headers or not (length.isascii() and length.isdigit()):
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "Send the body with a Content-Length.")
        elif int(length) > limit:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A body may have at most {limit:,} bytes.")
        elif route == "/health":
            # Even while the server is away: if this fails, the hooks start `engram serve` and write there.
            self._answer(HTTPStatus.OK, {"status": "ok", "service": "engram", "version": VERSION})
        else:
            self._pass_on(route, int(length))

    do_GET = do_POST = do_PATCH = do_DELETE = do_OPTIONS = serve

    def log_message(self, format: str, *args: Any) -> None:
        """Paths hold search queries, which do not belong in a terminal's scrollback."""

    def _comes_from_browser(self) -> bool:
        """The Host check stops a page whose own name has been pointed at 127.0.0.1."""
        foreign_host = not LOOPBACK_HOST.fullmatch(self.headers.get("Host", "localhost"))
        return foreign_host or any(name in self.headers for name in BROWSER_HEADERS)

    def _pass_on(self, route: str, length: int) -> None:
        path = PREFIX + quote(self.path.encode("latin-1"), safe="/%?&=:+,@")
        may_wait = self.command == "POST" and WRITES_THAT_WAIT.fullmatch(route) is not None
        keyed = {"Idempotency-Key": os.urandom(16).hex()} if may_wait else {}
        body = self.rfile.read(length) if may_wait else b""
        headers = {"Content-Type": JSON, "Content-Length": str(length), **keyed}
        if may_wait:
            try:
                # As the spool will spell it, for a repeat must match its idempotency key to the byte.
                value = json.loads(body or b"{}")
            except (ValueError, RecursionError):
                return self._refuse(HTTPStatus.BAD_REQUEST, "The body is not valid JSON.")
            body = json.dumps(value).encode()
            headers["Content-Length"] = str(len(body))
        try:
            self._relay(route, path, body or self._blocks(length), headers)
        except ServerAway as error:
            if may_wait and self.server.spool.add(keyed["Idempotency-Key"], path, value, keyed):
                return self._answer(HTTPStatus.ACCEPTED, {"status": "queued"})
            with suppress(OSError):  # it may be the caller who has gone
                self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        return None

    def _relay(self, route: str, path: str, body: bytes | Iterator[bytes], headers: dict[str, str]) -> None:
        settings = self.server.settings
        server = Server(settings.url, settings.key, timeout=TRANSFER_SECONDS if route in TRANSFERS else SECONDS)
        with closing(server), server.open(self.command, path, body, headers) as reply:
            if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR or reply.status == HTTPStatus.TOO_MANY_REQUESTS:
                raise server.failure(reply, reply.read())
            self.send_response(reply.status)
            for name in ("Content-Type", "Content-Length"):
                if value := reply.getheader(name):
                    self.send_header(name, value)
            self.end_headers()
            shutil.copyfileobj(reply, self.wfile)

    def _blocks(self, length: int) -> Iterator[bytes]:
        while block := self.rfile.read(min(length, BLOCK)):
            length -= len(block)
            yield block

    def _refuse(self, status: HTTPStatus, sentence: str) -> None:
        self._answer(status, {"error": sentence})

    def _answer(self, status: HTTPStatus, body: dict[str, str]) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", JSON)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
