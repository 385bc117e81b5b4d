"""What is kept: sessions, entries, observations, revisions and relations."""
