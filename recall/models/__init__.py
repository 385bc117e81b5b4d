"""Each module is imported here so that Django finds its models."""

from recall.models import deliveries, hooks, overlaps, search

__all__ = ["deliveries", "hooks", "overlaps", "search"]
