"""Undoing a bad agent: everything that one key or one session wrote since a given time.

Memories get new revisions, so the undo is itself in their history, and those who received them are told.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts import audit
from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid
from accounts.keys import get_key
from accounts.projects.lookup import project_id_of
from memory.changes import Changes
from memory.editing import is_free_at, reinstate_replaced
from memory.feedback import feedback_score
from memory.locks import lock_projects
from memory.models import Entry, Observation, Relation, Revision, Session, Vote
from memory.models.observations import TEXT_FIELDS
from memory.sessions.finding import get_session
from memory.sessions.on_demand import mark_changed
from memory.visibility import visible_entries, visible_observations

Effect = Literal["delete", "revert", "restore", "keep"]
_LIFECYCLE = ("session_start", "session_reopen")
_CLOSING, _PLAIN_CLOSING = "session_close", "Session closed"


@dataclass(frozen=True)
class Step:
    observation: Observation
    # `keep`: somebody else has written to it since, and their work is not thrown away.
    effect: Effect
    # The revision whose text comes back.
    revision: Revision | None
    # What else comes back, such as the project that it was moved from.
    placement: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    # These are removed outright.
    verdicts: list[Relation]
    votes: list[Vote]
    entries: list[Entry]

    def count(self, effect: Effect) -> int:
        return sum(step.effect == effect for step in self.steps)


def preview_undo(
    actor: Actor,
    *,
    since: datetime | None = None,
    key: int | None = None,
    session: str | None = None,
    project: str | None = None,
) -> Plan:
    """What `undo` would do. Give a key's id, or a session with its project. No `since` means from the start."""
    writer = _writer(actor, key, session, project)
    recent = Q(organization_id=actor.organization_id) & (Q(created_at__gte=since) if since else Q())
    rows = visible_observations(actor, state="any")
    theirs = Revision.objects.filter(recent, writer, observation__in=rows)
    their_ids = set(theirs.values_list("pk", flat=True))
    touched = rows.filter(pk__in=theirs.values("observation_id")).select_related("session").in_bulk()
    histories = defaultdict(list)
    for revision in Revision.objects.filter(observation_id__in=touched).order_by("pk"):
        histories[revision.observation_id].append(revision)
    steps = [step for row_id in sorted(touched) if (step := _step(touched[row_id], histories[row_id], their_ids))]

    # A verdict records its key, but not its session.
    judged = Q(updated_at__gte=since) if since else Q()
    verdicts = Relation.objects.filter(judged, key_id=key or 0, is_link=False, source__in=rows, target__in=rows)
    entries = visible_entries(actor).filter(recent, writer, owner_id=None).exclude(type__in=_LIFECYCLE)
    return Plan(
        steps,
        verdicts=list(verdicts.filter(kind__in=Relation.VERDICTS)),
        votes=list(Vote.objects.filter(recent, writer, observation__in=rows)),
        entries=list(entries.exclude(type=_CLOSING, summary=_PLAIN_CLOSING)),
    )


@transaction.atomic
def undo(actor: Actor, **what: Any) -> Plan:
    """Takes the arguments of `preview_undo`, and does all of it or nothing."""
    actor.require("write")
    if actor.holds_writes:
        raise Forbidden("A key whose writes are held cannot undo. Do it in the console.")
    lock_projects(actor, actor.projects)
    plan = preview_undo(actor, **what)
    changes = Changes(actor)
    for step in plan.steps:
        _apply(changes, step)
    changes.write(past_quota=True)  # the writes being undone may be what filled it
    reinstate_replaced(actor, [step.observation.pk for step in plan.steps if step.effect == "delete"])
    _withdraw_opinions(actor, plan)
    _remove_entries(actor, plan.entries)
    counts = {effect: plan.count(effect) for effect in ("delete", "revert", "restore", "keep")}
    target = f"key {what['key']}" if what.get("key") else f"session {what['session']}"
    audit.record(actor, "writes.undone", target, since=what.get("since"), entries=len(plan.entries), **counts)
    return plan


def _writer(actor: Actor, key: int | None, session: str | None, project: str | None) -> Q:
    """Anyone may undo their own keys and sessions; another's needs an admin."""
    if (key is None) == (session is None):
        raise Invalid("Give either a key's id, or a session and its project.")
    if key is not None:
        return Q(key_id=get_key(actor, key).pk)
    found = get_session(actor, session or "", project_id_of(actor, project))
    if actor.member_id is None or found.author_id != actor.member_id or found.is_manual:
        actor.require("admin")
    return Q(session_id=found.pk)


def _step(row: Observation, history: list[Revision], their_ids: set[int]) -> Step | None:
    undone: list[Revision] = []
    # The worker's deletion of an expired row is nobody's work, and the expiry may have been the writer's doing.
    while history and (history[-1].pk in their_ids or (history[-1].key_id is None and history[-1].author_id is None)):
        undone.append(history.pop())
    if not their_ids.intersection(revision.pk for revision in undone):
        # Worth reporting only while the text that stands is still theirs.
        first_with_text = next((each for each in history if each.content == row.content), None)
        is_theirs = first_with_text is not None and first_with_text.pk in their_ids
        return Step(row, "keep", None, {}) if is_theirs and not row.deleted_at else None
    if not history or history[-1].action == Revision.Action.DELETED:
        return None if row.deleted_at else Step(row, "delete", None, {})
    placement = {name: value for revision in undone for name, value in revision.previous.items()}
    is_same = all(getattr(row, field) == getattr(history[-1], field) for field in TEXT_FIELDS)
    if is_same and not placement and not row.deleted_at:
        return None
    return Step(row, "restore" if row.deleted_at else "revert", history[-1], placement)


def _apply(changes: Changes, step: Step) -> None:
    row = step.observation
    if step.effect == "delete":
        changes.delete(row)
    if step.effect == "restore":
        changes.restore(row)
    if step.revision is None:
        return
    fields = {field: getattr(step.revision, field) for field in TEXT_FIELDS}
    if "expires_at" in step.placement:
        fields["expires_at"] = step.placement["expires_at"] and datetime.fromisoformat(step.placement["expires_at"])
    if "attributes" in step.placement:
        fields["attributes"] = step.placement["attributes"]
    former_project = step.placement.get("project_id")
    if former_project in changes.actor.projects and is_free_at(row, former_project, row.owner_id):
        fields["project_id"] = former_project
    if any(getattr(row, name) != value for name, value in fields.items()):
        changes.revise(row, fields)


def _withdraw_opinions(actor: Actor, plan: Plan) -> None:
    Relation.objects.filter(pk__in=[relation.pk for relation in plan.verdicts]).delete()
    Vote.objects.filter(pk__in=[vote.pk for vote in plan.votes]).delete()
    replacements = {(relation.target_id, relation.source_id) for relation in plan.verdicts}
    voted_on = {vote.observation_id for vote in plan.votes}
    # A text that came back brings its earlier feedback with it.
    reverted = [step.observation.pk for step in plan.steps if step.revision]
    voted_on.update(Vote.objects.filter(observation_id__in=reverted).values_list("observation_id", flat=True))
    changes = Changes(actor)
    for row in _rows({*voted_on, *(target_id for target_id, _ in replacements)}):
        if (row.pk, row.replaced_by_id) in replacements:
            changes.mark(row, "reinstated", replaced_by_id=None, corrected_at=changes.now)
        if row.pk in voted_on:
            changes.mark(row, "feedback_recounted", feedback=feedback_score(row))
    changes.write()


def _rows(ids: set[int]) -> QuerySet[Observation]:
    return Observation.objects.filter(pk__in=ids)


def _remove_entries(actor: Actor, entries: list[Entry]) -> None:
    """A session stays closed, but loses the summary that it was closed with."""
    closings = [entry for entry in entries if entry.type == _CLOSING]
    for entry in closings:
        Session.objects.filter(pk=entry.session_id, summary=entry.summary).update(summary="")
    Entry.objects.filter(pk__in=[entry.pk for entry in closings]).update(summary=_PLAIN_CLOSING)
    Entry.objects.filter(pk__in=[entry.pk for entry in entries if entry.type != _CLOSING]).delete()
    if entries:
        mark_changed(actor, {entry.session_id for entry in entries})
