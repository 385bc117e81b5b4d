from rest_framework import serializers

from operations.inputs.accounts import MAX_DAYS
from operations.inputs.base import Input
from operations.inputs.fields import Text
from operations.usage import RETENTION


def _days(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=1, max_value=MAX_DAYS, required=False, allow_null=True, help_text=f"{help_text} Null: for ever."
    )


class RetentionInput(Input):
    clearable = dict.fromkeys(RETENTION)

    deleted_days = _days("Days for which a deleted memory can be restored.")
    prompt_days = _days("Days for which prompts and compaction summaries are kept.")
    audit_days = _days("Days for which audit events are kept.")


class OrganizationDeletionInput(Input):
    confirm = Text(help_text="The organisation's exact name.")
