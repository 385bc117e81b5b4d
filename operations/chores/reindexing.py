"""Indexes memories again after an upgrade has changed the analyser."""

from django.db import transaction
from django.db.models import QuerySet

from accounts.authentication import system_actor
from memory.locks import lock_projects
from memory.models import Observation
from memory.models.search_index import SearchDocument
from memory.search_index import index_observations
from memory.text import analysis
from operations.chores import Chore

_ROWS_A_STEP = 200


def _outdated() -> QuerySet[SearchDocument]:
    return SearchDocument.objects.filter(analyser_version__lt=analysis.VERSION)


@transaction.atomic
def _reindex(organization_id: int) -> bool:
    ids = list(_outdated().filter(organization_id=organization_id).values_list("pk", flat=True)[:_ROWS_A_STEP])
    rows = Observation.objects.filter(pk__in=ids)
    # Under the writers' lock, or an edit between reading and indexing would be indexed over.
    projects = lock_projects(system_actor(organization_id), rows.values_list("project_id", flat=True).distinct())
    index_observations(list(rows.filter(project_id__in=projects)))
    return len(ids) == _ROWS_A_STEP


CHORE = Chore(
    owing=lambda: _outdated().values_list("organization_id", flat=True).distinct(),
    step=_reindex,
    backlog=lambda organization_id: _outdated().filter(organization_id=organization_id).count(),
    is_heavy=True,
    sweep_seconds=60,
)
