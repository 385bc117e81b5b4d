"""Reads a request's body before a thread is given to it, and refuses one that is too large."""

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from accounts.errors import Refusal, TooLarge
from gateway.replay import with_body
from memory import limits

# These routes stream a file, and set their own limit.
UPLOAD_ROUTES = ("/imports", "/imports/", "/compat/engram/import")


class LengthRequired(Refusal):
    status = 411
    code = "length_required"


class WholeBodies:
    """DRF reads a body without Content-Length as empty, and a slow sender would hold one of the few threads."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope["type"] == "http" else Headers()
        is_chunked, length = "transfer-encoding" in headers, int(headers.get("content-length", 0))
        if not (is_chunked or length):
            await self.app(scope, receive, send)
        elif scope["path"].endswith(UPLOAD_ROUTES):
            refusal = LengthRequired("Send an upload with a Content-Length header, not in chunks.")
            await (_response(refusal) if is_chunked else self.app)(scope, receive, send)
        else:
            await self._buffered(scope, receive, send, length)

    async def _buffered(self, scope: Scope, receive: Receive, send: Send, length: int) -> None:
        body, has_more = bytearray(), True
        while has_more and max(length, len(body)) <= limits.BODY_BYTES:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            has_more = message.get("more_body", False)
        if max(length, len(body)) > limits.BODY_BYTES:
            refusal = TooLarge(f"A request's body holds {limits.BODY_BYTES // 2**20} MB at most. Send less at a time.")
            await _response(refusal)(scope, receive, send)
            return
        await self.app(*with_body(scope, receive, bytes(body)), send)


def _response(refusal: Refusal) -> JSONResponse:
    return JSONResponse(refusal.as_json(), refusal.status)
