"""Brings the database up to this release, or says why it cannot be used."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from psycopg import sql
from psycopg.rows import TupleRow

from config.problems import OperatorError
from config.running import database

Direct = psycopg.Connection[TupleRow]
Migrations = set[tuple[str, str]]

OLDEST_POSTGRES = 15
EXTENSIONS = {"vector": "pgvector", "pg_trgm": "Postgres's contrib package", "btree_gin": "Postgres's contrib package"}
MIGRATION_LOCK = int.from_bytes(b"cairn")


def upgrade(*, back_up_first: bool = False) -> None:
    with _one_upgrade_at_a_time(), database.connect() as direct:
        applied = applied_migrations(direct)
        refuse_newer(applied)
        _require_suitable_server(direct)
        if not _unapplied(applied):
            return
        if applied and back_up_first:
            from config.running import backups

            path = backups.create(backups.default_path("before-upgrade"))
            print(f"Backed up to {path} before upgrading the database.", file=sys.stderr)
        migrate()


def migrate() -> None:
    with connection.cursor() as cursor:
        # Building an index on a large table takes longer than any request may.
        cursor.execute("SET statement_timeout = 0; SET lock_timeout = '60s'")
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        cursor.execute("RESET statement_timeout; RESET lock_timeout")


def applied_migrations(direct: Direct) -> Migrations:
    try:
        return {(app, name) for app, name in direct.execute("SELECT app, name FROM django_migrations")}
    except psycopg.errors.UndefinedTable:
        return set()


def unknown_migrations(applied: Migrations) -> list[str]:
    loader = MigrationLoader(None)
    known = set(loader.disk_migrations)
    known.update(replaced for migration in loader.disk_migrations.values() for replaced in migration.replaces)
    return sorted(f"{app}.{name}" for app, name in applied - known)


def refuse_newer(applied: Migrations) -> None:
    if unknown := unknown_migrations(applied):
        raise OperatorError(
            f"The database was written by a newer Cairn or by another program (it has the migration {unknown[-1]}): "
            "run that release again, or restore the backup from before the upgrade into an empty database."
        )


def _unapplied(applied: Migrations) -> Migrations:
    return set(MigrationLoader(None).graph.nodes) - applied


@contextmanager
def _one_upgrade_at_a_time() -> Iterator[None]:
    # A transaction's lock, because a session's would not survive PgBouncer.
    with database.connect() as holder, holder.transaction():
        for limit in ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout"):
            holder.execute("SELECT set_config(%s, '0', true)", [limit])
        holder.execute(sql.SQL("SELECT pg_advisory_xact_lock({})").format(MIGRATION_LOCK))
        yield


def _require_suitable_server(direct: Direct) -> None:
    if (major := direct.info.server_version // 10_000) < OLDEST_POSTGRES:
        raise OperatorError(f"DATABASE_URL leads to Postgres {major}: Cairn needs {OLDEST_POSTGRES} or later.")
    installed = {name for (name,) in direct.execute("SELECT extname FROM pg_extension")}
    for name in sorted(EXTENSIONS.keys() - installed):
        _create_extension(direct, name)
    # Under LC_CTYPE "C", pg_trgm silently ignores every letter outside ASCII.
    encoding = direct.info.parameter_status("server_encoding")
    if encoding != "UTF8" or direct.execute(r"SELECT show_trgm(U&'\0436') = '{}'").fetchone() == (True,):
        raise OperatorError(
            f"The database {direct.info.dbname} does not know letters outside ASCII: "
            "create it with `TEMPLATE template0 ENCODING 'UTF8' LC_CTYPE 'C.UTF-8'`."
        )


def _create_extension(direct: Direct, name: str) -> None:
    try:
        direct.execute(sql.SQL("CREATE EXTENSION IF NOT EXISTS {}").format(sql.Identifier(name)))
    except (psycopg.errors.FeatureNotSupported, psycopg.errors.UndefinedFile) as error:
        raise OperatorError(
            f"Postgres lacks the extension {name}: install {EXTENSIONS[name]} on the database server."
        ) from error
    except psycopg.errors.InsufficientPrivilege as error:
        raise OperatorError(
            f"The database lacks the extension {name}, and {direct.info.user} may not add it: "
            f"run `CREATE EXTENSION {name}` in the database {direct.info.dbname} as a superuser."
        ) from error
