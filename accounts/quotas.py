"""Storage quotas."""

from accounts.actor import Actor


def charge(actor: Actor, *, observations: int = 0, size: int = 0) -> None:
    """Count what a write adds, inside its transaction, and refuse it past the organisation's quota."""
