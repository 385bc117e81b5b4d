from typing import Any

from django.core.management.base import CommandParser

from accounts.admission import grant_domain, take_back_domain
from accounts.operators import find_organization
from config.management.command import AdminCommand


class Command(AdminCommand):
    help = "Let an organisation admit the people of a mail domain. First make sure that the domain is theirs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("domain", help="such as example.com; it does not cover subdomains")
        parser.add_argument("--org", required=True, help="the organisation's identifier, from its settings page")
        parser.add_argument("--remove", action="store_true", help="take the domain back; members stay")

    def handle(self, *args: Any, **options: Any) -> None:
        organization = find_organization(options["org"])
        domain = (take_back_domain if options["remove"] else grant_domain)(organization.pk, options["domain"])
        if options["remove"]:
            self.stdout.write(f"{organization.slug} no longer has {domain}.")
        else:
            self.stdout.write(f"{organization.slug} has {domain}. An admin can now turn on admission under Settings.")
