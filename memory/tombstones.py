"""What is left of an erased row: hashes of its ids, so that nothing that carries those ids brings it back."""

import hashlib
from collections.abc import Iterable

from accounts.actor import Actor
from memory.models import Entry, Observation, Tombstone


def digests_of(row: Observation | Entry) -> list[str]:
    """A sync id is the same everywhere. Other ids mean something only in their project, and for their owner."""
    identities = [f"sync_id:{row.sync_id}"] if row.sync_id else []
    if isinstance(row, Observation):
        for kind in ("external_id", "item_id"):
            if value := getattr(row, kind):
                identities.append(f"{kind}:{row.project_id}:{row.owner_id}:{value}")
    return [hashlib.sha256(identity.encode()).hexdigest() for identity in identities]


def bury(organization_id: int, rows: Iterable[Observation | Entry]) -> None:
    Tombstone.objects.bulk_create(
        (Tombstone(organization_id=organization_id, digest=digest) for row in rows for digest in digests_of(row)),
        ignore_conflicts=True,
    )


def buried(actor: Actor, digests: Iterable[str]) -> set[str]:
    """Those of the digests that belong to erased rows."""
    found = Tombstone.objects.raw(
        "SELECT id, digest FROM memory_tombstone WHERE organization_id = %s AND digest = ANY(%s)",
        [actor.organization_id, list(digests)],
    )
    return {tombstone.digest for tombstone in found}
