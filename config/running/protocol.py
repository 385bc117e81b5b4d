"""uvicorn's HTTP, with a limit on what comes before the body, and refusals in the API's own format."""

import json

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from accounts.errors import Invalid

# httptools reads no longer URL. It has no limit for headers, and keeps all of both in memory until they end.
URL_BYTES = 65_535
HEAD_BYTES = 1024 * 1024


class BoundedHttp(HttpToolsProtocol):
    head_bytes: int | None = None

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self.head_bytes = 0

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self.head_bytes = None

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.head_bytes is not None and not self.transport.is_closing():
            self.head_bytes += len(data)
            if self.head_bytes > HEAD_BYTES:
                self._refuse(f"A request's URL and headers hold {HEAD_BYTES // 2**20} MB at most.")

    def send_400_response(self, msg: str) -> None:
        if len(getattr(self, "url", b"")) > URL_BYTES:
            self._refuse(f"A URL holds {URL_BYTES:,} bytes at most, once it is %-encoded. Send shorter arguments.")
        else:
            self._refuse("This is not valid HTTP. Check that the URL is %-encoded, and that it says http://.")

    def _refuse(self, problem: str) -> None:
        body = json.dumps(Invalid(problem).as_json()).encode()
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(b"%bcontent-length: %d\r\n\r\n%b" % (head, len(body), body))
        self.transport.close()
