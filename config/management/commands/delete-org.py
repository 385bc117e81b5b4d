from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from accounts.authentication import system_actor
from accounts.errors import Refusal
from accounts.operators import OPERATOR, find_organization
from operations.organization_deletion import delete_organization


class Command(BaseCommand):
    help = "Delete an organisation and all that it stores. Only a backup can bring it back."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--org", required=True, help="the organisation's identifier, from `cairn admin usage`")
        parser.add_argument("--confirm", required=True, metavar="NAME", help="the organisation's exact name")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            organization = find_organization(options["org"])
            delete_organization(system_actor(organization.pk, OPERATOR), confirm=options["confirm"])
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        self.stdout.write(f"{organization.slug} is closed to its keys and members. A worker is removing its rows.")
