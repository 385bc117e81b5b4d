import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import pgvector.django
import pgvector.django.halfvec
from django.db import migrations, models

import accounts.tenancy


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("memory", "0001_initial"),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="TermCount",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "organization", "shelf", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("shelf", models.BigIntegerField()),
                ("key", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "observation", "passage", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("shelf", models.BigIntegerField()),
                ("model", models.BigIntegerField()),
                ("passage", models.SmallIntegerField()),
                ("in_graph", models.BooleanField()),
                ("vector", pgvector.django.halfvec.HalfVectorField()),
                (
                    "observation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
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
                "indexes": [models.Index(fields=["shelf", "model", "in_graph"], name="embedding_shelf")],
                "constraints": [
                    accounts.tenancy.SameTenant(field="observation", name="embedding_observation_same_tenant")
                ],
            },
        ),
        migrations.CreateModel(
            name="EmbeddingState",
            fields=[
                (
                    "observation",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memory.observation",
                    ),
                ),
                ("model", models.BigIntegerField()),
                ("text_digest", models.BigIntegerField()),
                ("created_at", models.DateTimeField()),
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
                "indexes": [models.Index(fields=["organization", "model", "-created_at"], name="embeddingstate_owed")],
                "constraints": [
                    accounts.tenancy.SameTenant(field="observation", name="embeddingstate_observation_same_tenant")
                ],
            },
        ),
        migrations.CreateModel(
            name="SearchDocument",
            fields=[
                (
                    "observation",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memory.observation",
                    ),
                ),
                ("shelf", models.BigIntegerField()),
                ("title_end", models.IntegerField()),
                ("content_end", models.IntegerField()),
                ("labels_end", models.IntegerField()),
                ("analyser_version", models.SmallIntegerField()),
                ("keys", models.BinaryField()),
                ("lexemes", django.contrib.postgres.search.SearchVectorField()),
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
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["lexemes"], gin_pending_list_limit=256, name="searchdocument_lexemes"
                    ),
                    models.Index(fields=["shelf"], name="searchdocument_shelf"),
                    models.Index(fields=["analyser_version", "organization"], name="searchdocument_version"),
                ],
                "constraints": [
                    accounts.tenancy.SameTenant(field="observation", name="searchdocument_observation_same_tenant")
                ],
            },
        ),
        migrations.CreateModel(
            name="TermChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("shelf", models.BigIntegerField()),
                ("sign", models.SmallIntegerField()),
                ("keys", models.BinaryField()),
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
                "indexes": [models.Index(fields=["organization", "id"], name="termchange_owed")],
            },
        ),
        migrations.RunSQL(
            # Ranking reads `keys` of many rows and hardly ever `lexemes`, so a long row moves those out of line first.
            "ALTER TABLE memory_searchdocument ALTER keys SET STORAGE MAIN, ALTER lexemes SET STORAGE EXTERNAL",
            migrations.RunSQL.noop,
        ),
        migrations.RunSQL(
            # The column takes any model's size. The graph reads a fixed part, and its finds are scored on the whole.
            "CREATE INDEX embedding_graph ON memory_embedding "
            "USING hnsw ((subvector(vector, 1, 384)::halfvec(384)) halfvec_ip_ops) WHERE in_graph",
            "DROP INDEX embedding_graph",
        ),
    ]
