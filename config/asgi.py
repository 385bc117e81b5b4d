"""One process and one port: MCP on the event loop, and Django on threads, which costs half of its own ASGI handler."""

import os
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from starlette.types import ASGIApp, Receive, Scope, Send

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings.base")


def make_application() -> ASGIApp:
    wsgi: Any = get_wsgi_application()
    django: Any = WSGIMiddleware(wsgi, workers=settings.REQUEST_THREADS)
    # Loads every view now, so that the first request does not wait for it.
    len(get_resolver().url_patterns)

    from config.bodies import WholeBodies
    from gateway.mcp.gate import McpGate, is_mcp_path

    mcp = McpGate()

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_mcp = scope["type"] == "lifespan" or (scope["type"] == "http" and is_mcp_path(scope["path"]))
        await (mcp if is_mcp else django)(scope, receive, send)

    return WholeBodies(route)


application = make_application()
