from gateway.mcp.tool import Tool

TOOLS: list[Tool] = []
