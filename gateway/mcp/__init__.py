"""The MCP gateway, at /mcp."""
