"""An agent's hook event, in one round trip: `storing` keeps what happened, `answering` says what the agent is told."""
