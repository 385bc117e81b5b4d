"""Replies kept for Idempotency-Key."""
