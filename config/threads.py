"""Runs Django on threads, beside the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from io import BytesIO
from typing import Any

from a2wsgi.wsgi import Body, build_environ
from starlette.types import Message, Receive, Scope, Send

from gateway.replay import WHOLE_BODY


class DjangoOnThreads:
    """A whole request goes to its thread and back once. a2wsgi's own adapter crosses five times, for 2 ms more."""

    def __init__(self, wsgi: Callable[..., Any], threads: int) -> None:
        self.wsgi, self.threads = wsgi, ThreadPoolExecutor(threads, thread_name_prefix="django")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()

        async def sending(message: Message) -> None:
            await send(message)

        def send_now(message: Message) -> None:
            asyncio.run_coroutine_threadsafe(sending(message), loop).result()

        body = BytesIO(scope[WHOLE_BODY]) if WHOLE_BODY in scope else Body(loop, receive)  # type: ignore[arg-type]
        environ = build_environ(scope, body)  # type: ignore[arg-type]
        for message in await loop.run_in_executor(self.threads, copy_context().run, self._serve, environ, send_now):
            await send(message)

    def _serve(self, environ: Any, send_now: Callable[[Message], None]) -> list[Message]:
        """Returns what is left to send."""
        start: Message = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            start["status"] = int(status.partition(" ")[0])
            start["headers"] = [(name.lower().encode(), value.strip().encode("latin1")) for name, value in headers]

        with closing(self.wsgi(environ, start_response)) as response:
            if not response.streaming:
                return [start, {"type": "http.response.body", "body": response.content}]
            send_now(start)
            for chunk in response:
                send_now({"type": "http.response.body", "body": chunk, "more_body": True})
        return [{"type": "http.response.body"}]
