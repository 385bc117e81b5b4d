"""Derived rows that search reads."""
