"""Session recall: by time, by topic, and by what sessions have in common."""
