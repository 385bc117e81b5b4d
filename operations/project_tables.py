"""What becomes of each table that names a project when the project is merged or deleted.

A test fails for a table with a project or shelf column that is missing here. Tables that only refer to observations
or sessions need no line: those keep their ids in a merge, and a deletion cascades to them.
"""

from enum import Enum, auto
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.models import UniqueConstraint

from accounts.models import Project


class Fate(Enum):
    # Merging and deletion each deal with it by name.
    SPECIAL = auto()
    # Goes to the target, unless the target has a row with the same unique key. Deleted with its project.
    MOVES = auto()
    # Derived, or of no use without its project: deleted in both cases.
    DROPPED = auto()
    # Moves in a merge, and outlives a deletion.
    HISTORY = auto()


FATES = {
    "accounts.AuditEvent": Fate.HISTORY,
    "accounts.KeyProject": Fate.SPECIAL,
    "accounts.ProjectAlias": Fate.MOVES,
    "accounts.ProjectMember": Fate.SPECIAL,
    "memory.Embedding": Fate.SPECIAL,
    "memory.Entry": Fate.SPECIAL,
    "memory.Observation": Fate.SPECIAL,
    "memory.SearchDocument": Fate.SPECIAL,
    "memory.Session": Fate.SPECIAL,
    # Its triggers have moved the counts by the time that it is dropped.
    "memory.Tally": Fate.DROPPED,
    "memory.TermChange": Fate.SPECIAL,
    "memory.TermCount": Fate.SPECIAL,
    "recall.BriefingCache": Fate.DROPPED,
}


def project_columns(model: Any) -> list[str]:
    return [
        field.attname
        for field in model._meta.concrete_fields
        if field.related_model is Project or field.attname in ("project_id", "project_ids", "shelf")
    ]


def settle_tables(project: Project, *, heir: Project | None = None) -> None:
    """Deal with every table whose fate is not SPECIAL. Call it once the sessions and observations have gone."""
    for label, fate in FATES.items():
        model = apps.get_model(label)
        if heir and fate in (Fate.MOVES, Fate.HISTORY):
            move_rows(model, project, heir)
        if fate in (Fate.MOVES, Fate.DROPPED):
            model.objects.filter(organization_id=project.organization_id, project_id=project.pk).delete()


def move_rows(model: Any, source: Project, target: Project) -> None:
    """Rows that would break a unique key stay behind."""
    table = model._meta.db_table
    free = "".join(
        f" AND NOT EXISTS (SELECT FROM {table} o WHERE o.project_id = %(target)s"
        + "".join(f' AND o."{column}" = t."{column}"' for column in key if column != "project_id")
        + ")"
        for key in _unique_keys(model)
        if "project_id" in key
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table} t SET project_id = %(target)s "
            f"WHERE organization_id = %(organization)s AND project_id = %(source)s{free}",
            {"organization": source.organization_id, "source": source.pk, "target": target.pk},
        )


def _unique_keys(model: Any) -> list[list[str]]:
    keys = [each.fields for each in model._meta.constraints if isinstance(each, UniqueConstraint)]
    keys.append([field.name for field in model._meta.pk_fields])
    return [[model._meta.get_field(name).attname for name in key] for key in keys]
