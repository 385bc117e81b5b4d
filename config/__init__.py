"""Settings, URLs, the ASGI app and the commands that run a server."""
