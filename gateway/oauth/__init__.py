"""OAuth 2.1 for MCP clients: discovery, registration and tokens. The consent page is in the console."""
