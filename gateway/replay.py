"""Handing an ASGI request on after its body was read."""

from starlette.types import Message, Receive, Scope

# The key under which the scope holds the body too, for a reader that cannot await it.
WHOLE_BODY = "cairn.body"


def with_body(scope: Scope, receive: Receive, body: bytes) -> tuple[Scope, Receive]:
    kept = [header for header in scope["headers"] if header[0] not in (b"content-length", b"transfer-encoding")]
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return {**scope, "headers": [*kept, (b"content-length", b"%d" % len(body))], WHOLE_BODY: body}, replay
