from rest_framework import serializers

from accounts.admission import ADMITTED_ROLES
from operations.inputs.accounts import MAX_DAYS
from operations.inputs.base import Input
from operations.inputs.fields import Choice, Text


class OrganizationInput(Input):
    clearable = {"max_key_days": None, "required_provider": "", "admitted_role": ""}

    name = Text(200, required=False)
    opens_new_projects = serializers.BooleanField(required=False, help_text="New projects are open to every member.")
    max_key_days = serializers.IntegerField(
        min_value=1, max_value=MAX_DAYS, required=False, help_text="Keys that would last longer are shortened too."
    )
    required_provider = Text(required=False, help_text="The provider that members must sign in with. Owners only.")
    admitted_role = Choice(
        [str(role) for role in ADMITTED_ROLES],
        required=False,
        help_text="The role for people of the organisation's domains, who then need no invitation.",
    )
