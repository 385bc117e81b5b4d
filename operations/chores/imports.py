"""Imports that have not finished."""

from operations.chores import Chore
from operations.importing.jobs import advance_organization
from operations.importing.leases import unleased
from operations.importing.uploads import unfinished
from operations.models.imports import ImportJob

CHORE = Chore(
    owing=lambda: unleased(ImportJob.objects.all()).values_list("organization_id", flat=True).distinct(),
    step=advance_organization,
    backlog=lambda organization_id: unfinished(organization_id).count(),
    is_heavy=True,
    sweep_seconds=5,
)
