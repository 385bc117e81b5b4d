"""Cairn's own tools."""
