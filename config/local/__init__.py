"""Runs a whole installation on one machine. Nothing here imports Django: the supervisor stays small and starts fast."""
