"""What is learned about a request while it is served, for its log line, its metrics and its tenant's turn."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # logging is set up, and imports this, before any model can be
    from accounts.actor import Actor


@dataclass
class RequestFacts:
    id: str = ""
    # The route's pattern or the tool's name; never the path itself, which can hold a user's text.
    route: str = "other"
    actor: "Actor | None" = None
    refusal: str | None = None
    retry_after: int | None = None


# Threads that serve a request get a copy of the context, and so share the object in it.
facts: ContextVar[RequestFacts] = ContextVar("facts")


def current_facts() -> RequestFacts:
    """Outside a request, an object that nobody reads."""
    return facts.get(None) or RequestFacts()
