"""Recording which session received which memory, off the read's critical path."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

import orjson
from django.db import connection
from django.utils import timezone

from accounts.actor import Actor
from accounts.background import Batcher
from accounts.errors import Forbidden
from accounts.models import Role
from accounts.projects.lookup import find_project_id
from memory.models import Observation
from memory.sessions.finding import find_session, running_sessions
from memory.visibility import get_observation, visible_sessions
from recall.models.deliveries import Delivery

KEPT_FOR = timedelta(days=30)
MAX_LISTED = 200

# The same value as `version_of`, for the observation `o`.
VERSION_SQL = f"""CASE WHEN o.deleted_at IS NOT NULL THEN '{Delivery.GONE}'
    ELSE md5(o.title || chr(10) || o.content) || coalesce(o.replaced_by_id::text, '') END"""


def version_of(row: Observation) -> str:
    """Differs whenever a reader has something new to be told, and is the same again once that is undone."""
    digest = hashlib.md5(f"{row.title}\n{row.content}".encode(), usedforsecurity=False).hexdigest()
    return f"{digest}{row.replaced_by_id or ''}"


@dataclass(frozen=True)
class _Shown:
    actor: Actor
    session: str
    project: str | None
    versions: dict[int, str]
    at: datetime


@dataclass(frozen=True)
class Recipient:
    reader: str
    key: str
    session: str | None
    session_project: str | None
    received_at: datetime
    # Whether what they hold is the memory as it now stands; if not, they are told on their next call.
    is_current: bool
    told_at: datetime | None


def record_delivery(
    actor: Actor, rows: Iterable[Observation], *, session: str | None = None, project: str | None = None
) -> None:
    """Note that a key was shown these rows. `session` and `project` are as the call gave them. Returns at once."""
    if actor.key_id is not None and (versions := {row.pk: version_of(row) for row in rows}):
        waiting.add(_Shown(actor, session or "", project, versions, timezone.now()))


def delivered_ids(actor: Actor, session: str) -> set[int]:
    """The memories that the session of this name has received."""
    waiting.flush()
    received = Delivery.objects.filter(
        organization_id=actor.organization_id, reader=actor.principal, session_ref=session
    )
    return set(received.values_list("memory_id", flat=True))


def recipients_of(actor: Actor, observation_id: int) -> list[Recipient]:
    """Who received a memory in the last 30 days, latest first."""
    row = get_observation(actor, observation_id, state="any")
    if actor.role == Role.GUEST:
        raise Forbidden("Guests cannot see who received a memory.")
    waiting.flush()
    deliveries = list(
        Delivery.objects.filter(observation=row)
        .select_related("key__member__user")
        .order_by("-received_at")[:MAX_LISTED]
    )
    sessions = visible_sessions(actor).in_bulk({each.session_id for each in deliveries if each.session_id})
    current = Delivery.GONE if row.deleted_at else version_of(row)
    recipients = []
    for each in deliveries:
        session = sessions.get(each.session_id or 0)
        recipients.append(
            Recipient(
                reader=each.key.member.user.email if each.key.member else each.key.name,
                key=each.key.name,
                session=session.client_id if session else None if each.session_id else each.session_ref or None,
                session_project=actor.projects[session.project_id] if session else None,
                received_at=each.received_at,
                is_current=each.version == current,
                told_at=each.told_at,
            )
        )
    return recipients


def _store_deliveries(batch: list[_Shown]) -> None:
    actors = {shown.actor.key_id: shown.actor for shown in batch}
    session_id = cache(lambda key_id, session, project: _session_meant(actors[key_id], session, project))
    # By the unique key, so that the latest showing wins, and sorted, so that two processes cannot deadlock.
    rows = {
        (shown.actor.key_id, shown.session, memory_id): {
            "organization_id": shown.actor.organization_id,
            "key_id": shown.actor.key_id,
            "reader": shown.actor.principal,
            "session_ref": shown.session,
            "session_id": session_id(shown.actor.key_id, shown.session, shown.project),
            "memory_id": memory_id,
            "version": version,
            "received_at": shown.at,
        }
        for shown in batch
        for memory_id, version in shown.versions.items()
    }
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO recall_delivery AS d
                   (organization_id, key_id, reader, session_ref, session_id, memory_id,
                    observation_id, version, received_at)
               SELECT organization_id, key_id, reader, session_ref, session_id, memory_id,
                      (SELECT id FROM memory_observation WHERE id = memory_id), version, received_at
               FROM jsonb_populate_recordset(NULL::recall_delivery, %s::jsonb)
               ON CONFLICT (key_id, session_ref, memory_id, organization_id) DO UPDATE
               SET version = excluded.version, session_id = excluded.session_id, received_at = excluded.received_at
               WHERE excluded.received_at > coalesce(d.told_at, d.received_at)""",
            [orjson.dumps([rows[key] for key in sorted(rows)]).decode()],
        )


def _session_meant(actor: Actor, ref: str, project: str | None) -> int | None:
    project_id = find_project_id(actor, project) if project else None
    if ref:
        session = (find_session(actor, ref, project_id) if project_id else None) or find_session(actor, ref)
        return session.pk if session else None
    running = list(running_sessions(actor, project_id).values_list("pk", flat=True)[:2]) if project_id else []
    return running[0] if len(running) == 1 else None


waiting = Batcher(_store_deliveries, delay=0.5)
