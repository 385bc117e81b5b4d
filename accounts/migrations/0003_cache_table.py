from django.db import migrations

# What `createcachetable` would make, so that migrating is all that an installation needs.
CREATE = """
    CREATE TABLE cairn_cache (cache_key varchar(255) PRIMARY KEY, value text NOT NULL, expires timestamptz NOT NULL);
    CREATE INDEX cairn_cache_expires ON cairn_cache (expires);
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_identity")]
    operations = [migrations.RunSQL(CREATE, "DROP TABLE cairn_cache")]
