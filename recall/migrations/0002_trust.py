import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import accounts.tenancy


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("memory", "0005_trust"),
        ("recall", "0001_hooks"),
    ]

    operations = [
        migrations.CreateModel(
            name="Activity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("agent", models.TextField()),
                ("saves", models.BigIntegerField()),
                ("recalls", models.BigIntegerField()),
                ("searches", models.BigIntegerField()),
                ("empty_searches", models.BigIntegerField()),
                (
                    "latencies",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None),
                ),
                ("last_at", models.DateTimeField()),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "day", "agent", "organization"), name="activity_unique"),
                    accounts.tenancy.SameTenant(field="project", name="activity_project_same_tenant"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("memory_id", models.BigIntegerField()),
                ("version", models.TextField()),
                ("reader", models.TextField()),
                ("session_ref", models.TextField()),
                ("session_id", models.BigIntegerField(null=True)),
                ("received_at", models.DateTimeField()),
                ("told_at", models.DateTimeField(null=True)),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.apikey",
                    ),
                ),
                (
                    "observation",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memory.observation",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["reader", "session_ref"], name="delivery_by_ref"),
                    models.Index(
                        condition=models.Q(("session_id__isnull", False)),
                        fields=["session_id"],
                        name="delivery_by_session",
                    ),
                    models.Index(
                        condition=models.Q(("observation", None), models.Q(("version", "gone"), _negated=True)),
                        fields=["reader"],
                        name="delivery_erased",
                    ),
                    models.Index(fields=["received_at"], name="delivery_age"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("key", "session_ref", "memory_id", "organization"), name="delivery_unique"
                    ),
                    accounts.tenancy.SameTenant(field="observation", name="delivery_observation_same_tenant"),
                    accounts.tenancy.SameTenant(field="key", name="delivery_key_same_tenant"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.BigIntegerField()),
                ("text", models.TextField()),
                ("times_asked", models.IntegerField()),
                ("last_asked_at", models.DateTimeField()),
                ("is_dismissed", models.BooleanField(db_default=False)),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "fingerprint", "organization"), name="question_unique"),
                    accounts.tenancy.SameTenant(field="project", name="question_project_same_tenant"),
                ],
            },
        ),
    ]
