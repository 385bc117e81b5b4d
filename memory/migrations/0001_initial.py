import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import accounts.tenancy


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author_label", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("number", models.IntegerField(null=True)),
                ("external_id", models.TextField(default="")),
                ("is_manual", models.BooleanField(default=False)),
                ("is_exclusive", models.BooleanField(default=False)),
                ("topic", models.TextField(default="")),
                ("summary", models.TextField(default="")),
                ("directory", models.TextField(default="")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_active_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("overlaps_owed", models.BooleanField(default=False)),
                (
                    "author",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.membership",
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.apikey",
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
            ],
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author_label", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("type", models.TextField(default="manual")),
                ("title", models.TextField(default="")),
                ("content", models.TextField(default="")),
                ("topic_path", models.TextField(default="")),
                ("topic_key", models.TextField(default="")),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                (
                    "files",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("metadata", models.JSONField(default=dict)),
                ("tool_name", models.TextField(default="")),
                ("external_id", models.TextField(default="")),
                ("sync_id", models.TextField()),
                ("item_id", models.TextField(default="")),
                ("file_name", models.TextField(default="")),
                ("attributes", models.JSONField(default=dict)),
                ("fingerprint", models.BigIntegerField()),
                ("revision_count", models.IntegerField(default=1)),
                ("duplicate_count", models.IntegerField(default=1)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_seen_at", models.DateTimeField(null=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                ("corrected_at", models.DateTimeField(null=True)),
                ("branch", models.TextField(default="")),
                ("commit", models.TextField(default="")),
                ("is_unmerged", models.BooleanField(default=False)),
                ("pinned_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("held_at", models.DateTimeField(null=True)),
                ("stale_since", models.DateTimeField(null=True)),
                ("confirmed_at", models.DateTimeField(null=True)),
                ("confirmed_by", models.TextField(default="")),
                ("feedback", models.FloatField(default=0)),
                (
                    "author",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.membership",
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.apikey",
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
                    "owner",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.membership",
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
                    "replaced_by",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memory.observation",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="observations",
                        to="memory.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author_label", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("sync_id", models.TextField()),
                ("type", models.TextField(default="log_entry")),
                ("subtype", models.TextField(default="")),
                ("summary", models.TextField()),
                ("detail", models.TextField(default="")),
                ("cost", models.BigIntegerField(default=0)),
                ("pinned", models.BooleanField(default=False)),
                ("metadata", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.membership",
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.apikey",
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
                    "owner",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.membership",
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
                        related_name="entries",
                        to="memory.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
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
        ),
        migrations.CreateModel(
            name="EntryReference",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "entry",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="references",
                        to="memory.entry",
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
                    "observation",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.observation",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("entry", "observation", "organization"), name="entryreference_unique"
                    ),
                    accounts.tenancy.SameTenant(field="entry", name="entryreference_entry_same_tenant"),
                    accounts.tenancy.SameTenant(field="observation", name="entryreference_observation_same_tenant"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Relation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author_label", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("sync_id", models.TextField()),
                ("kind", models.TextField()),
                ("is_link", models.BooleanField(default=False)),
                ("reason", models.TextField(default="")),
                ("evidence", models.TextField(default="")),
                ("confidence", models.FloatField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.membership",
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.apikey",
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
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="relations_out",
                        to="memory.observation",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="relations_in",
                        to="memory.observation",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("organization", "sync_id", "source"), name="relation_sync_id_unique"
                    ),
                    accounts.tenancy.SameTenant(field="source", name="relation_source_same_tenant"),
                    accounts.tenancy.SameTenant(field="target", name="relation_target_same_tenant"),
                    accounts.tenancy.SameTenant(field="author", name="relation_author_same_tenant"),
                    accounts.tenancy.SameTenant(field="key", name="relation_key_same_tenant"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author_label", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("type", models.TextField(default="manual")),
                ("title", models.TextField(default="")),
                ("content", models.TextField(default="")),
                ("topic_path", models.TextField(default="")),
                ("topic_key", models.TextField(default="")),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                (
                    "files",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("metadata", models.JSONField(default=dict)),
                ("number", models.IntegerField()),
                (
                    "action",
                    models.TextField(
                        choices=[
                            ("created", "Created"),
                            ("updated", "Updated"),
                            ("deleted", "Deleted"),
                            ("restored", "Restored"),
                        ]
                    ),
                ),
                ("session_id", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.membership",
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.apikey",
                    ),
                ),
                (
                    "observation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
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
                    models.Index(fields=["observation", "id"], name="revision_history"),
                    models.Index(fields=["organization", "created_at"], name="revision_recent"),
                ],
                "constraints": [
                    accounts.tenancy.SameTenant(field="observation", name="revision_observation_same_tenant"),
                    accounts.tenancy.SameTenant(field="author", name="revision_author_same_tenant"),
                    accounts.tenancy.SameTenant(field="key", name="revision_key_same_tenant"),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "-started_at"], name="session_started"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "-last_active_at"], name="session_recent"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("ended_at", None), ("is_manual", False)),
                fields=["project", "key"],
                name="session_active",
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(
                fields=("project", "number", "organization"), name="session_number_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("external_id", "organization", "project"),
                name="session_external_id_unique",
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=accounts.tenancy.SameTenant(field="project", name="session_project_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=accounts.tenancy.SameTenant(field="author", name="session_author_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=accounts.tenancy.SameTenant(field="key", name="session_key_same_tenant"),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(fields=["project", "-created_at", "-id"], name="observation_newest"),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(fields=["session", "created_at", "id"], name="observation_in_session"),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(fields=["project", "fingerprint"], name="observation_fingerprint"),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("topic_key", ""), _negated=True),
                fields=["project", "topic_key"],
                name="observation_topic_key",
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("owner__isnull", False)),
                fields=["owner", "-created_at"],
                name="observation_personal",
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("pinned_at__isnull", False)), fields=["project"], name="observation_pinned"
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)), fields=["expires_at"], name="observation_expiring"
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("replaced_by__isnull", False)), fields=["replaced_by"], name="observation_replaced"
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("corrected_at__isnull", False)),
                fields=["organization", "corrected_at"],
                name="observation_corrected",
            ),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("project", "external_id", "organization", "owner"),
                name="observation_external_id_unique",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("sync_id", ""), _negated=True),
                fields=("project", "sync_id", "organization", "owner"),
                name="observation_sync_id_unique",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("item_id", ""), _negated=True),
                fields=("project", "item_id", "organization", "owner"),
                name="observation_item_id_unique",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("file_name", ""), _negated=True),
                fields=("project", "file_name", "organization", "owner"),
                name="observation_file_name_unique",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=accounts.tenancy.SameTenant(field="project", name="observation_project_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=accounts.tenancy.SameTenant(field="session", name="observation_session_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=accounts.tenancy.SameTenant(field="author", name="observation_author_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=accounts.tenancy.SameTenant(field="owner", name="observation_owner_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=accounts.tenancy.SameTenant(field="key", name="observation_key_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=accounts.tenancy.SameTenant(field="replaced_by", name="observation_replaced_by_same_tenant"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["session", "created_at"], name="entry_in_session"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("owner__isnull", False)), fields=["owner", "-created_at"], name="entry_personal"
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(
                fields=("project", "sync_id", "organization", "owner"),
                name="entry_sync_id_unique",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=accounts.tenancy.SameTenant(field="project", name="entry_project_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=accounts.tenancy.SameTenant(field="session", name="entry_session_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=accounts.tenancy.SameTenant(field="author", name="entry_author_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=accounts.tenancy.SameTenant(field="owner", name="entry_owner_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=accounts.tenancy.SameTenant(field="key", name="entry_key_same_tenant"),
        ),
        migrations.AddConstraint(
            model_name="tombstone",
            constraint=models.UniqueConstraint(fields=("organization", "digest"), name="tombstone_unique"),
        ),
    ]
