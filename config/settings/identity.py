"""Sign-in for people, and OAuth for MCP clients."""

IDENTITY_APPS: list[str] = []
IDENTITY_MIDDLEWARE: list[str] = []
