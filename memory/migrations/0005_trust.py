import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import accounts.tenancy


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("memory", "0004_session_recall"),
    ]

    operations = [
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author_label", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("voter", models.TextField()),
                (
                    "verdict",
                    models.TextField(choices=[("helpful", "Helpful"), ("wrong", "Wrong"), ("confirmed", "Confirmed")]),
                ),
                ("reason", models.TextField(default="")),
                ("fingerprint", models.BigIntegerField()),
                ("session_id", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="revision",
            name="previous",
            field=models.JSONField(default=dict),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("held_at__isnull", False)), fields=["project"], name="observation_held"
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("stale_since__isnull", False)), fields=["project"], name="observation_stale"
            ),
        ),
        migrations.AddField(
            model_name="vote",
            name="author",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="accounts.membership",
            ),
        ),
        migrations.AddField(
            model_name="vote",
            name="key",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="accounts.apikey",
            ),
        ),
        migrations.AddField(
            model_name="vote",
            name="observation",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="votes",
                to="memory.observation",
            ),
        ),
        migrations.AddField(
            model_name="vote",
            name="organization",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="accounts.organization",
            ),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(condition=models.Q(("verdict", "wrong")), fields=["organization"], name="vote_wrong"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(fields=("observation", "voter", "organization"), name="vote_unique"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=accounts.tenancy.SameTenant(field="observation", name="vote_observation_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=accounts.tenancy.SameTenant(field="author", name="vote_author_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=accounts.tenancy.SameTenant(field="key", name="vote_key_same_tenant"),
        ),
    ]
