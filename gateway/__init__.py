"""Doors for programs: REST, MCP and other tools' dialects."""
