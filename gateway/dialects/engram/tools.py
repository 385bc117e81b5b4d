from gateway.dialects.engram import curating_tools, reading_tools, session_tools

TOOLS = [*reading_tools.TOOLS, *session_tools.TOOLS, *curating_tools.TOOLS]
