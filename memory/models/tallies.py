from django.db import models


class Tally(models.Model):
    """How many sessions and observations a project has, so that no reply has to count them.

    Triggers keep it (see its migration), whichever code writes the rows. That is also why it has no foreign keys:
    the triggers still fire while a project is being deleted.
    """

    organization_id = models.BigIntegerField()
    project_id = models.BigIntegerField()
    owner_id = models.BigIntegerField(null=True)
    sessions = models.BigIntegerField(db_default=0)
    observations = models.BigIntegerField(db_default=0)  # neither deleted nor held
    # Grows with every write to an observation, so a cache that remembers it can tell when it is out of date.
    changes = models.BigIntegerField(db_default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["organization_id", "project_id", "owner_id"], nulls_distinct=False, name="tally_unique"
            )
        ]
