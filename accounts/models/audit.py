from django.db import models
from django.utils import timezone

from accounts.tenancy import TenantRow


class AuditEvent(TenantRow):
    """Who did what. It holds plain ids and names, which outlive their rows, and never a memory's text."""

    action = models.TextField()
    actor = models.TextField()
    member_id = models.BigIntegerField(null=True)
    key_id = models.BigIntegerField(null=True)
    project_id = models.BigIntegerField(null=True)
    target = models.TextField(default="")
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["organization", "-id"], name="auditevent_newest")]
