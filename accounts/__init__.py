"""Who: organisations, members, projects, agents, keys, the Actor and the audit log."""
