from django.db import models

from accounts.tenancy import TenantRow, same_tenant


class Consent(TenantRow):
    """Ties a grant's rights, which are an ApiKey row, to the OAuth code and tokens that carry them."""

    key = models.OneToOneField("accounts.ApiKey", models.CASCADE, related_name="consent", db_constraint=False)
    client_id = models.TextField()
    # `cairn login` trades its grant for one key.
    may_make_key = models.BooleanField(default=False)
    code_digest = models.CharField(max_length=64, default="", db_index=True)
    # Every refresh token that descends from the code has this family.
    token_family = models.UUIDField(null=True, unique=True)

    class Meta:
        constraints = same_tenant("key")
