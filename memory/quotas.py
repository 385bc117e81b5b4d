"""Storage quotas. They are kept in Postgres, in the write's own transaction, so nothing gets past them."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models import Sum
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Forbidden
from memory.models import Entry, Revision, Tally, Usage

REMEASURE_AFTER = timedelta(hours=1)

_SIZE = """SELECT
    (SELECT coalesce(sum(octet_length(title) + octet_length(content) + octet_length(metadata::text)
                         + octet_length(array_to_string(tags || files, ''))), 0)
     FROM memory_revision WHERE organization_id = %(organization)s)
  + (SELECT coalesce(sum(octet_length(summary) + octet_length(detail) + octet_length(metadata::text) - 2), 0)
     FROM memory_entry
     WHERE project_id IN (SELECT id FROM accounts_project WHERE organization_id = %(organization)s))
  + (SELECT coalesce(sum(octet_length(topic) + octet_length(summary)), 0) FROM memory_session
     WHERE project_id IN (SELECT id FROM accounts_project WHERE organization_id = %(organization)s))"""


@dataclass(frozen=True)
class Quota:
    """0 means no limit."""

    observations: int
    size: int

    @classmethod
    def of(cls, max_observations: int | None, max_bytes: int | None) -> "Quota":
        return cls(
            settings.ORG_MAX_OBSERVATIONS if max_observations is None else max_observations,
            settings.ORG_MAX_BYTES if max_bytes is None else max_bytes,
        )


def charge(actor: Actor, *, observations: int = 0, size: int = 0) -> None:
    """Count what a write is about to add, inside its transaction, and refuse it past the organisation's quota."""
    quota = Quota.of(actor.max_observations, actor.max_bytes)
    if not (quota.observations and observations) and not (quota.size and size):
        return
    Usage.objects.bulk_create([Usage(organization_id=actor.organization_id, size=0)], ignore_conflicts=True)
    usage = Usage.objects.select_for_update().get(organization_id=actor.organization_id)
    if (
        quota.observations
        and observations
        and live_observations(actor.organization_id) + observations > quota.observations
    ):
        raise _exceeded(f"{quota.observations:,} observations", "Delete some")
    if quota.size:
        now = timezone.now()
        if usage.measured_at is None or now - usage.measured_at > REMEASURE_AFTER:
            usage.size, usage.measured_at = stored_size(actor.organization_id), now
        usage.size += size
        if usage.size > quota.size:
            raise _exceeded(f"{quota.size:,} bytes of text", "Erase memories for good")
        usage.save()


def size_of(row: Revision | Entry) -> int:
    """About what `stored_size` will count for it. An entry's metadata counts without its braces."""
    if isinstance(row, Entry):
        return len(f"{row.summary}{row.detail}{row.metadata}".encode()) - 2
    return len("".join([row.title, row.content, str(row.metadata), *row.tags, *row.files]).encode())


def note_freed(organization_id: int) -> None:
    """After an erasure, or a change of quota: the next write measures again."""
    Usage.objects.filter(organization_id=organization_id).update(measured_at=None)


def live_observations(organization_id: int) -> int:
    return Tally.objects.filter(organization_id=organization_id).aggregate(total=Sum("observations"))["total"] or 0


def stored_size(organization_id: int) -> int:
    """Bytes of text in memories with all their revisions, deleted ones too, and in sessions and their logs."""
    with connection.cursor() as cursor:
        cursor.execute(_SIZE, {"organization": organization_id})
        return int(cursor.fetchone()[0])


def _exceeded(quota: str, fix: str) -> Forbidden:
    return Forbidden(
        f"This would take the organisation past its quota of {quota}. {fix}, or ask the operator for more.",
        code="quota_exceeded",
    )
