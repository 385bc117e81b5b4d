from rest_framework import serializers

from memory import limits
from memory.models import Relation, Vote
from operations.inputs.base import Input
from operations.inputs.fields import Choice, Id, ListOf, Moment, Text
from operations.inputs.observations import project_field

MAX_CHANGES = 20_000


class FeedbackInput(Input):
    verdict = Choice(Vote.Verdict.values, help_text="'confirmed' means that you checked it against the code.")
    reason = Text(limits.PATH, required=False, help_text="What is wrong with it, for whoever reviews it.")


class VerdictInput(Input):
    relation = Choice(Relation.VERDICTS, help_text="What this observation is to the other.")
    reason = Text(limits.CONTENT, required=False)


class ChangeInput(Input):
    path = Text(limits.PATH)
    changed_at = Moment()


class CodeChangesInput(Input):
    project = project_field()
    default_branch = Text(limits.LABEL, required=False)
    changes = ListOf(ChangeInput(), MAX_CHANGES, required=False, help_text="Files changed on the default branch.")
    merged_branches = ListOf(Text(limits.LABEL), MAX_CHANGES, required=False)


class NoticesInput(Input):
    project = project_field()
    session = Text(required=False, help_text="The session that asks. Left out: your key.")


class ReviewInput(Input):
    project = project_field("A project, a comma list, or '*' for all (the default).")
    limit = serializers.IntegerField(min_value=1, max_value=200, default=50, help_text="Of each kind.")


class AnswerInput(Input):
    content = Text(limits.CONTENT)
    title = Text(limits.TITLE, required=False, help_text="Left out: the question.")


class UndoInput(Input):
    key = Id(required=False, help_text="The id of the key whose writes are undone.")
    session = Text(required=False, help_text="Or the session whose writes are undone.")
    project = project_field("The session's project.")
    since = Moment(required=False, help_text="Left out: everything that it ever wrote.")


class ApplyUndoInput(UndoInput):
    never_blank = frozenset({"since"})


class ActivityInput(Input):
    project = project_field("A project, a comma list, or '*' for all (the default).")
    days = serializers.IntegerField(min_value=1, max_value=400, default=30)
