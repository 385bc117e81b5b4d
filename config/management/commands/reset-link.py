from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from accounts.errors import Refusal
from accounts.operators import account_to_reset
from accounts.people import memberships_of
from console.people.adapters import reset_link


class Command(BaseCommand):
    help = "Print a link for choosing a new password. Give it only to the person whose address it is."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", help="the person's address")
        parser.add_argument("--org", help="the account that is in this organisation, if the address has several")
        parser.add_argument("--without-totp", action="store_true", help="also remove the second factor")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            user = account_to_reset(options["email"], org=options["org"], without_totp=options["without_totp"])
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        organizations = ", ".join(member.organization.slug for member in memberships_of(user)) or "no organisation"
        self.stdout.write(f"For {user.email} ({organizations}). It works once, for a day:\n{reset_link(user)}")
