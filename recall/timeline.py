"""What was saved just before and after a memory, in its session."""

from dataclasses import dataclass

from accounts.actor import Actor
from memory.models import Observation
from memory.visibility import get_observation, visible_observations


@dataclass(frozen=True)
class Timeline:
    focus: Observation  # with its session
    # Both in the order of their ids.
    before: list[Observation]
    after: list[Observation]
    total: int


def timeline_around(actor: Actor, observation_id: int, *, before: int, after: int) -> Timeline:
    focus = get_observation(actor, observation_id)
    rows = visible_observations(actor).filter(session_id=focus.session_id)
    return Timeline(
        focus,
        before=list(rows.filter(pk__lt=focus.pk).order_by("-pk")[:before])[::-1],
        after=list(rows.filter(pk__gt=focus.pk).order_by("pk")[:after]),
        total=rows.count(),
    )
