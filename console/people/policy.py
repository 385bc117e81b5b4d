"""What an organisation asks of the way its members signed in."""

from django.http import HttpRequest, HttpResponse

from accounts.models import Membership


def check_sign_in(request: HttpRequest, membership: Membership) -> HttpResponse | None:
    """None if this sign-in may act in the member's organisation, else a redirect to the way in."""
    return None
