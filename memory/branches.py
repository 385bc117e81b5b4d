"""Telling work on a project's default branch from work that may never be merged."""

from accounts.models import Project

USUAL_DEFAULTS = ("main", "master", "trunk")


def is_side_branch(project: Project, branch: str) -> bool:
    """Until a client reports the project's default branch, the usual names stand in for it."""
    return bool(branch) and branch not in ([project.default_branch] if project.default_branch else USUAL_DEFAULTS)
