import django.db.models.deletion
from django.db import migrations, models

import accounts.tenancy


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("memory", "0005_trust"),
        ("recall", "0002_trust"),
    ]

    operations = [
        migrations.CreateModel(
            name="Mark",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "session", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("key", models.BigIntegerField()),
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
                (
                    "session",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.session",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["project", "key", "session"], name="mark_holders")],
                "constraints": [
                    accounts.tenancy.SameTenant(field="project", name="mark_project_same_tenant"),
                    accounts.tenancy.SameTenant(field="session", name="mark_session_same_tenant"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Overlap",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "older", "younger", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("size", models.IntegerField()),
                ("older_number", models.IntegerField()),
                ("younger_number", models.IntegerField()),
                (
                    "older",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.session",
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
                (
                    "younger",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.session",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["project", "-size", "older_number", "younger_number"], name="overlap_rank")
                ],
                "constraints": [
                    accounts.tenancy.SameTenant(field="project", name="overlap_project_same_tenant"),
                    accounts.tenancy.SameTenant(field="older", name="overlap_older_same_tenant"),
                    accounts.tenancy.SameTenant(field="younger", name="overlap_younger_same_tenant"),
                ],
            },
        ),
        migrations.CreateModel(
            name="OverlapState",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="accounts.project",
                    ),
                ),
                ("is_complete", models.BooleanField(default=True)),
                ("needs_ranking", models.BooleanField(default=False)),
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
                    models.Index(
                        condition=models.Q(("needs_ranking", True)), fields=["organization"], name="overlapstate_owed"
                    )
                ],
                "constraints": [accounts.tenancy.SameTenant(field="project", name="overlapstate_project_same_tenant")],
            },
        ),
    ]
