"""One definition of each operation's arguments, shared by REST and MCP."""
