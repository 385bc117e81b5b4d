"""From what a caller gave as a session, or left out, to the session meant."""

import re

from django.db.models import Q, QuerySet

from accounts.actor import Actor
from accounts.errors import NotFound
from accounts.projects.lookup import find_project_id
from memory.models import Session
from memory.visibility import visible_sessions

MANUAL_PREFIX = "manual-save"
_LOG_ID = re.compile(r"LOG-([0-9]{4,9})", re.IGNORECASE)


def log_number(ref: str) -> int | None:
    match = _LOG_ID.fullmatch(ref)
    return int(match[1]) if match else None


def manual_ref(project_name: str) -> str:
    return f"{MANUAL_PREFIX}-{project_name}"


def matching(ref: str) -> Q:
    number = log_number(ref)
    return Q(number=number) if number is not None else Q(external_id=ref) & ~Q(external_id="")


def find_session(actor: Actor, ref: str, project_id: int | None = None) -> Session | None:
    """`ref` is `LOG-0001`, else the client's own id. Without a project, it must name just one readable session."""
    sessions = visible_sessions(actor).filter(matching(ref.strip()))
    found = list((sessions if project_id is None else sessions.filter(project_id=project_id))[:2])
    return found[0] if len(found) == 1 else None


def get_session(actor: Actor, ref: str, project_id: int | None = None) -> Session:
    if session := find_session(actor, ref, project_id):
        return session
    raise NotFound("No such session. Check its id and the project.")


def place_of_write(
    actor: Actor, ref: str | None, named_project: str | None, fallback_project: str | None
) -> tuple[str | None, Session | str | None]:
    """The project and session of a write that may leave out its project: the one named, else the session's.

    A client's own id is looked for in other projects too. `LOG-0001` is not, when a project is known, since every
    project has one.
    """
    project = named_project or fallback_project
    if not ref or not actor.can("read") or ref.startswith(MANUAL_PREFIX):
        return project, ref
    project_id = find_project_id(actor, project) if project else None
    session = find_session(actor, ref, project_id) if project_id else None
    if session is None and (not project or log_number(ref) is None):
        session = find_session(actor, ref)
        # Another member's session of the same name, in another project, is a coincidence.
        if session and project and session.author_id != actor.member_id:
            session = None
    if session is None:
        return project, ref
    return named_project or actor.projects[session.project_id], session


def running_sessions(actor: Actor, project_id: int) -> QuerySet[Session]:
    """The active sessions that the actor's own key or grant opened in the project, oldest first."""
    return Session.objects.filter(
        organization_id=actor.organization_id,
        project_id=project_id,
        key_id=actor.key_id,
        author_id=actor.member_id,
        ended_at=None,
        is_manual=False,
    ).order_by("started_at", "id")
