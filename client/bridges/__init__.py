"""Local doors that add the key, for programs that cannot reach the server by themselves."""
