"""The cairn command and the agent hook. Speaks HTTP, and imports nothing from the server."""
