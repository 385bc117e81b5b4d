"""An organisation's members and their roles."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.actor import Actor
from accounts.errors import Conflict, Forbidden, Invalid, NotFound
from accounts.models import ApiKey, Membership, Organization, ProjectMember, Role, User
from accounts.projects.lookup import project_id_of


def list_members(actor: Actor) -> QuerySet[Membership]:
    actor.require("read")
    if actor.role == Role.GUEST:
        raise Forbidden("Guests cannot see the list of members.")
    return _current(actor).select_related("user").order_by("user__email")


def get_member(actor: Actor, member_id: int) -> Membership:
    member = list_members(actor).filter(pk=member_id).first()
    if member is None:
        raise NotFound("No such member.")
    return member


def member_ids_of(actor: Actor, emails: list[str]) -> list[int]:
    wanted = {email.strip().lower() for email in emails}
    found = dict(_current(actor).filter(user__email__in=wanted).values_list("user__email", "pk"))
    if missing := wanted - found.keys():
        raise Invalid.field("members", f"Not a member: {', '.join(sorted(missing))}. Add them first.")
    return list(found.values())


@transaction.atomic
def add_member(actor: Actor, *, email: str, role: str = Role.MEMBER, projects: list[str] | None = None) -> Membership:
    """A former member comes back under the same row, with their memories but none of their old keys."""
    _begin_change(actor, role)
    user = User.objects.for_email(email)
    if _current(actor).filter(user=user).exists():
        raise Conflict(f"{user.email} is already a member. Change their role instead.")
    member, _ = Membership.objects.update_or_create(
        organization_id=actor.organization_id, user=user, defaults={"role": role, "removed_at": None}
    )
    _list_in_projects(actor, member, projects or [])
    audit.record(actor, "member.added", user.email, role=role, projects=projects or [])
    return member


@transaction.atomic
def update_member(
    actor: Actor, member_id: int, *, role: str | None = None, projects: list[str] | None = None
) -> Membership:
    """`projects` replaces the list of projects that the member is listed in."""
    _begin_change(actor, role)
    member = get_member(actor, member_id)
    if role is not None and role != member.role:
        _check_may_step_down(actor, member)
        member.role = role
        member.save(update_fields=["role"])
    if projects is not None:
        _list_in_projects(actor, member, projects)
    audit.record(actor, "member.updated", member.user.email, role=member.role, projects=projects)
    return member


@transaction.atomic
def remove_member(actor: Actor, member_id: int) -> list[ApiKey]:
    """End a member's access at once. Returns the service keys that they made, which go on working."""
    _begin_change(actor, None)
    member = get_member(actor, member_id)
    _check_may_step_down(actor, member)
    member.removed_at = timezone.now()
    member.save(update_fields=["removed_at"])
    member.keys.filter(revoked_at=None).update(revoked_at=member.removed_at)
    member.listed.all().delete()
    audit.record(actor, "member.removed", member.user.email)
    return list(member.created_keys.filter(member=None, revoked_at=None).prefetch_related("projects"))


def _current(actor: Actor) -> QuerySet[Membership]:
    return Membership.objects.filter(organization_id=actor.organization_id, removed_at=None)


def _begin_change(actor: Actor, new_role: str | None) -> None:
    actor.require_whole_organization()
    if new_role == Role.OWNER:
        _require_owner(actor)
    # Without the lock, two owners could each remove the other.
    Organization.objects.select_for_update(no_key=True).get(pk=actor.organization_id)


def _require_owner(actor: Actor) -> None:
    is_operator = actor.member_id is None and actor.key_id is None
    if actor.role != Role.OWNER and not is_operator:
        raise Forbidden("Only an owner can add, change or remove an owner.")


def _check_may_step_down(actor: Actor, member: Membership) -> None:
    if member.role == Role.OWNER:
        _require_owner(actor)
        if not _current(actor).filter(role=Role.OWNER).exclude(pk=member.pk).exists():
            raise Conflict("An organisation always keeps an owner. Make another member an owner first.")


def _list_in_projects(actor: Actor, member: Membership, projects: list[str]) -> None:
    member.listed.all().delete()
    ProjectMember.objects.bulk_create(
        ProjectMember(organization_id=actor.organization_id, member=member, project_id=project_id)
        for project_id in {project_id_of(actor, name) for name in projects}
    )
