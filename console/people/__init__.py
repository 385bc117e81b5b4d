"""Signing in, and the pages for members, keys, the organisation and its audit log."""
