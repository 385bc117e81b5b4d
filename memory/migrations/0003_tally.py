from django.db import migrations, models

# What one row adds to its tally: owner, sessions, observations, changes.
COUNTED = {
    "memory_session": "NULL::bigint AS owner_id, {sign} AS sessions, 0 AS observations, 0 AS changes",
    "memory_observation": (
        "owner_id, 0 AS sessions, {sign} * (deleted_at IS NULL AND held_at IS NULL)::int AS observations, 1 AS changes"
    ),
}
ROWS_SEEN = {"insert": {"new": 1}, "update": {"new": 1, "old": -1}, "delete": {"old": -1}}


def trigger(table: str, event: str) -> migrations.RunSQL:
    # Once a statement, not once a row: thousands of updates to one tally in a transaction take quadratic time.
    rows = " UNION ALL ".join(
        f"SELECT organization_id, project_id, {COUNTED[table].format(sign=sign)} FROM {side}_rows"
        for side, sign in ROWS_SEEN[event].items()
    )
    referencing = " ".join(f"{side} TABLE AS {side}_rows" for side in ROWS_SEEN[event])
    name = f"{table}_tally_{event}"
    return migrations.RunSQL(
        [
            f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO memory_tally AS t (organization_id, project_id, owner_id, sessions, observations, changes)
                SELECT organization_id, project_id, owner_id, sum(sessions), sum(observations), sum(changes)
                FROM ({rows}) counted GROUP BY 1, 2, 3 HAVING sum(sessions) <> 0 OR sum(changes) <> 0 ORDER BY 1, 2, 3
                ON CONFLICT (organization_id, project_id, owner_id) DO UPDATE SET
                    sessions = t.sessions + excluded.sessions,
                    observations = t.observations + excluded.observations,
                    changes = t.changes + excluded.changes;
                RETURN NULL;
            END $$""",
            f"""CREATE TRIGGER {name} AFTER {event} ON {table} REFERENCING {referencing}
                FOR EACH STATEMENT EXECUTE FUNCTION {name}()""",
        ],
        f"DROP FUNCTION {name} CASCADE",
    )


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0002_search_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("organization_id", models.BigIntegerField()),
                ("project_id", models.BigIntegerField()),
                ("owner_id", models.BigIntegerField(null=True)),
                ("sessions", models.BigIntegerField(db_default=0)),
                ("observations", models.BigIntegerField(db_default=0)),
                ("changes", models.BigIntegerField(db_default=0)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("organization_id", "project_id", "owner_id"), name="tally_unique", nulls_distinct=False
                    )
                ],
            },
        ),
        *(trigger(table, event) for table in COUNTED for event in ROWS_SEEN),
    ]
