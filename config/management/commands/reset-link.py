from typing import Any

from django.core.management.base import CommandParser

from accounts.operators import account_to_reset
from accounts.people import memberships_of
from config.management.command import AdminCommand
from console.people.adapters import reset_link


class Command(AdminCommand):
    help = "Print a link for choosing a new password. Give it only to the person whose address it is."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", help="the person's address")
        parser.add_argument("--org", help="the account that is in this organisation, if the address has several")
        parser.add_argument("--without-totp", action="store_true", help="also remove the second factor")

    def handle(self, *args: Any, **options: Any) -> None:
        user = account_to_reset(options["email"], org=options["org"], without_totp=options["without_totp"])
        organizations = ", ".join(member.organization.slug for member in memberships_of(user)) or "no organisation"
        self.stdout.write(f"For {user.email} ({organizations}). It works once, for a day:\n{reset_link(user)}")
