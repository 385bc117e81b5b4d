import django.contrib.postgres.indexes
import django.contrib.postgres.operations
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("memory", "0003_tally"),
    ]

    operations = [
        django.contrib.postgres.operations.TrigramExtension(),
        django.contrib.postgres.operations.BtreeGinExtension(),
        migrations.AddIndex(
            model_name="entry",
            index=django.contrib.postgres.indexes.GinIndex(
                models.F("project"),
                django.contrib.postgres.indexes.OpClass(
                    models.Func("summary", template="replace(lower(upper(normalize(%(expressions)s))), 'ß', 'ss')"),
                    "gin_trgm_ops",
                ),
                gin_pending_list_limit=64,
                name="entry_trigrams",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("ended_at", None), ("is_manual", False)),
                fields=["last_active_at"],
                name="session_idle",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("overlaps_owed", True)), fields=["organization", "project"], name="session_owed"
            ),
        ),
    ]
