"""HTTP to one Cairn server. Only the standard library, because the hook uses it too."""

import json
import os
import select
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import SplitResult, unquote, urlencode, urlsplit

from client import VERSION
from client.errors import Refused, ServerAway, ServerFault
from client.settings import LOOPBACK_HOSTS

API = "/api/v1"
JSON = "application/json"
TRY_LATER_STATUSES = (408, 429)


class Server:
    """One kept-alive connection, for one thread. Redirects are not followed: they would get the key."""

    def __init__(self, url: str, key: str = "", *, timeout: float = 60) -> None:
        self.url = url
        self.key = key
        self.timeout = timeout
        self._address = urlsplit(url)
        self._connection: HTTPConnection | None = None

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", with_query(path, query))

    def post(self, path: str, body: Any) -> Any:
        return self.call("POST", path, body)

    def call(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        with self.open(method, path, content, {"Content-Type": JSON, **(headers or {})}) as reply:
            return self.decode(reply)

    @contextmanager
    def open(
        self, method: str, path: str, content: bytes | Iterable[bytes] | None, headers: Mapping[str, str]
    ) -> Iterator[HTTPResponse]:
        """The reply, whatever its status. Read it to the end inside the block."""
        sent = {"Accept": JSON, "User-Agent": f"cairn/{VERSION}", **headers}
        if self.key:
            sent["Authorization"] = f"Bearer {self.key}"
        try:
            connection = self._connect()
            try:
                connection.request(method, self._address.path + path, content, sent)
            except (BrokenPipeError, ConnectionResetError):
                if connection.sock is None:
                    raise
                # A server that refuses a large body says why and hangs up without reading it.
            yield connection.getresponse()
        except TimeoutError as error:
            self.close()
            raise ServerAway(f"{self.url} did not answer within {self.timeout:g} seconds.") from error
        except (OSError, HTTPException) as error:
            self.close()
            raise ServerAway(f"{self.url} cannot be reached ({error}). Is the server running?") from error

    def decode(self, reply: HTTPResponse) -> Any:
        content = reply.read()
        if reply.status >= 300:
            raise self.failure(reply, content)
        try:
            return json.loads(content or b"null")
        except ValueError:
            raise ServerAway(f"{self.url} did not answer in JSON. Is it a Cairn server?") from None

    def failure(self, reply: HTTPResponse, content: bytes) -> Refused | ServerAway:
        if reply.status < 400:
            return ServerAway(f"{self.url} redirects to {reply.getheader('Location')}. Use that server's address.")
        try:
            problem = json.loads(content)
            message, code = str(problem.get("error_description") or problem["error"]), str(problem.get("code", ""))
        except (ValueError, LookupError, AttributeError):
            # Not Cairn's own refusal: a proxy's page, say, while the server behind it is being replaced.
            return ServerAway(f"{self.url} answered {reply.status} {reply.reason}.")
        if reply.status == 500:
            return ServerFault(message)
        if reply.status > 500 or reply.status in TRY_LATER_STATUSES:
            return ServerAway(message)
        if reply.status == 401 and self.key:
            message = f"{message.rstrip('.')}. Check the key, or run `cairn login {self.url}` for a new one."
        return Refused(message, status=reply.status, code=code)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _connect(self) -> HTTPConnection:
        if self._connection is None:
            self._connection = _new_connection(self._address, self.timeout)
        elif self._connection.sock and select.select([self._connection.sock], [], [], 0)[0]:
            self._connection.close()  # an idle socket is readable only once the server has hung up
        return self._connection


def with_query(path: str, query: Mapping[str, Any]) -> str:
    return f"{path}?{urlencode(arguments, doseq=True)}" if (arguments := given(query)) else path


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value not in (None, "", [], {})}


def _new_connection(address: SplitResult, timeout: float) -> HTTPConnection:
    host = address.hostname or ""
    if address.scheme == "http":
        return HTTPConnection(host, address.port or 80, timeout=timeout)
    proxy = _proxy_for(host)
    if proxy is None:
        return HTTPSConnection(host, address.port or 443, timeout=timeout)
    connection = HTTPSConnection(proxy.hostname or "", proxy.port or 80, timeout=timeout)
    headers = {}
    if proxy.username:
        from base64 import b64encode

        secret = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        headers["Proxy-Authorization"] = f"Basic {b64encode(secret.encode()).decode()}"
    connection.set_tunnel(host, address.port or 443, headers)
    return connection


def _proxy_for(host: str) -> SplitResult | None:
    proxy = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    if not proxy or host in LOOPBACK_HOSTS:
        return None
    from urllib.request import proxy_bypass  # slow to import, and most people have no proxy

    return None if proxy_bypass(host) else urlsplit(proxy if "://" in proxy else f"//{proxy}")
