"""Erasing for good: the row, its revisions and everything derived from it. Caches hold only ids, so none is left."""

from collections.abc import Sequence
from itertools import groupby

from django.db import transaction

from accounts import audit
from accounts.actor import Actor
from accounts.owed_work import announce
from memory import quotas, tombstones
from memory.changes import Changes
from memory.editing import lock_observations
from memory.models import Observation, Relation
from memory.replacing import reinstate_replaced
from memory.search_index import unindex_observations
from memory.sessions.on_demand import mark_changed
from operations.idempotency import drop_replies


@transaction.atomic
def erase_observations(actor: Actor, ids: Sequence[int]) -> list[Observation]:
    """Works on deleted and held rows too. No admin can see a personal row, so its owner needs no admin scope."""
    if actor.member_id is None:
        actor.require("admin")
    rows = lock_observations(actor, ids, state="any")
    changes = Changes(actor)
    for row in rows:
        if row.owner_id is None:
            actor.require("admin")
        changes.check_may_change(row)
    # A change that waits for review repeats the text.
    proposals = Observation.objects.filter(relations_out__target__in=rows, relations_out__kind=Relation.PROPOSES)
    erase_rows(actor, [*rows, *proposals])
    return rows


def erase_rows(actor: Actor, rows: Sequence[Observation]) -> None:
    """For callers that have checked the right to erase these rows, and locked their projects."""
    ids = [row.pk for row in rows]
    tombstones.bury(actor.organization_id, rows)
    reinstate_replaced(actor, ids)
    mark_changed(actor, {row.session_id for row in rows}, ids)
    unindex_observations([row.pk for row in rows if not row.deleted_at and not row.held_at])
    Observation.objects.filter(pk__in=ids).delete()
    for project_id, group in groupby(sorted(rows, key=lambda row: row.project_id), lambda row: row.project_id):
        audit.record_many(actor, "observation.erased", [row.pk for row in group], project_id=project_id)
    after_erasure(actor.organization_id)
    announce(actor.organization_id, "briefings")


def after_erasure(organization_id: int) -> None:
    quotas.note_freed(organization_id)
    drop_replies(organization_id)
