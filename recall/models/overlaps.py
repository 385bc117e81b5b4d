"""Overlaps between sessions."""
