"""Imports and their uploads."""
