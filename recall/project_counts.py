"""How much each project holds, for lists of projects."""

from typing import NamedTuple

from django.db.models import Sum

from accounts.actor import Actor
from memory.models.tallies import Tally
from memory.visibility import scope_rule


class Counts(NamedTuple):
    sessions: int
    observations: int


def counts_by_project(actor: Actor) -> dict[int, Counts]:
    rows = (
        Tally.objects.filter(scope_rule(actor)).values_list("project_id").annotate(Sum("sessions"), Sum("observations"))
    )
    return {project_id: Counts(sessions, observations) for project_id, sessions, observations in rows}
