"""Our rows as engram's JSON records, which leave out a key that has no value."""

from datetime import UTC, datetime
from typing import Any

from accounts.actor import Actor
from memory.models import Observation, Relation, Session
from memory.visibility import session_label
from recall.quoting import standing_of


def engram_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def session_record(actor: Actor, session: Session) -> dict[str, Any]:
    return _record(
        id=session.client_id,
        project=actor.projects[session.project_id],
        directory=session.directory,
        started_at=session.started_at,
        ended_at=session.ended_at,
        summary=session.summary or None,
    )


def observation_record(actor: Actor, row: Observation) -> dict[str, Any]:
    return _record(
        id=row.pk,
        sync_id=row.sync_id,
        session_id=session_label(actor, row) or "",
        type=row.type,
        title=row.title,
        content=row.content,
        tool_name=row.tool_name or None,
        project=actor.projects[row.project_id],
        scope=row.scope,
        topic_key=row.topic_key or None,
        revision_count=row.revision_count,
        duplicate_count=row.duplicate_count,
        last_seen_at=row.last_seen_at,
        created_at=row.created_at,
        updated_at=row.updated_at,
        deleted_at=row.deleted_at,
        standing=standing_of(row) or None,
    )


def relation_record(relation: Relation) -> dict[str, Any]:
    return _record(
        id=relation.pk,
        sync_id=relation.sync_id,
        source_id=relation.source.sync_id,
        target_id=relation.target.sync_id,
        relation=relation.kind,
        judgment_status="judged",
        reason=relation.reason or None,
        evidence=relation.evidence or None,
        confidence=relation.confidence,
        created_at=relation.created_at,
        updated_at=relation.updated_at,
    )


def _record(**fields: Any) -> dict[str, Any]:
    return {
        name: engram_time(value) if isinstance(value, datetime) else value
        for name, value in fields.items()
        if value is not None
    }
