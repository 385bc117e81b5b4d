"""How a database's migrations compare with this release's."""

import psycopg
from django.db.migrations.loader import MigrationLoader
from psycopg.rows import TupleRow

from config.problems import OperatorError

Names = set[tuple[str, str]]


def applied(direct: psycopg.Connection[TupleRow]) -> Names:
    try:
        return {(app, name) for app, name in direct.execute("SELECT app, name FROM django_migrations")}
    except psycopg.errors.UndefinedTable:
        return set()


def pending(done: Names) -> Names:
    return set(MigrationLoader(None).graph.nodes) - done


def unknown(done: Names) -> list[str]:
    ours = MigrationLoader(None).disk_migrations
    known = {*ours, *(replaced for migration in ours.values() for replaced in migration.replaces)}
    return sorted(f"{app}.{name}" for app, name in done - known)


def refuse_newer(done: Names) -> None:
    if names := unknown(done):
        raise OperatorError(
            f"The database was written by a newer Cairn (it has the migration {names[-1]}): "
            "run that release again, or restore the backup from before the upgrade into an empty database."
        )
