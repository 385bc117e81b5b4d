"""What the operator does on the server's machine: the first organisation, its members and their keys."""

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import connection, transaction

from accounts import audit
from accounts.authentication import actor_for_member, system_actor
from accounts.errors import Invalid
from accounts.keys import create_key
from accounts.members import add_member
from accounts.models import Membership, Organization, Role

OPERATOR = "operator"
FIRST_ORGANIZATION = "My team"
# Stands in for the first owner until someone claims the organisation in the console.
UNCLAIMED_OWNER = "owner@localhost"


@transaction.atomic
def bootstrap(*, org: str, email: str, role: str = Role.OWNER) -> str:
    """Create whichever of organisation and member is missing. Returns a new key with that member's full rights."""
    actor = actor_for_member(_ensure_member(org, email, role).pk)
    return create_key(actor, name="bootstrap", scopes=sorted(actor.scopes))[1]


@transaction.atomic
def first_run() -> str | None:
    """On an empty installation, create the first organisation and return a key that can read and write."""
    _take_turns()
    if Organization.objects.exists():
        return None
    owner = _ensure_member(FIRST_ORGANIZATION, UNCLAIMED_OWNER, Role.OWNER)
    return create_key(actor_for_member(owner.pk), name="first key", scopes=["read", "write"])[1]


def slug_of(name: str) -> str:
    return "-".join(name.casefold().split())


def _ensure_member(org: str, email: str, role: str) -> Membership:
    org, email = org.strip(), email.strip().lower()
    if not 0 < len(org) <= 200:
        raise Invalid.field("org", "Give a name of 1 to 200 characters.")
    try:
        validate_email(email)
    except ValidationError:
        raise Invalid.field("email", f"'{email}' is not an email address.") from None
    _take_turns()
    organization, created = Organization.objects.get_or_create(slug=slug_of(org), defaults={"name": org})
    if organization.deleted_at:
        raise Invalid.field("org", "An organisation of this name is being deleted. Try again when it has gone.")
    operator = system_actor(organization.pk, OPERATOR)
    if created:
        audit.record(operator, "organization.created", organization.name)
    member = Membership.objects.filter(organization=organization, user__email=email, removed_at=None).first()
    return member or add_member(operator, email=email, role=role)


def _take_turns() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('cairn bootstrap'))")
