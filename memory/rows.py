"""Inserting many rows quickly. `bulk_create` spends several times longer building SQL than Postgres spends on it."""

from collections.abc import Sequence
from functools import cache

import orjson
from django.db import connection
from django.db.models import Model


def insert_rows(rows: Sequence[Model]) -> None:
    """Insert unsaved instances of one model in one statement, and set their ids."""
    if not rows:
        return
    statement, columns = _insert_statement(type(rows[0]))
    values = [{column: row.__dict__[column] for column in columns} for row in rows]
    with connection.cursor() as cursor:
        cursor.execute(statement, [orjson.dumps(values).decode()])
        for row, (row_id,) in zip(rows, cursor.fetchall(), strict=True):
            row.pk = row_id
            row._state.adding = False
            row._state.db = connection.alias


@cache
def _insert_statement(model: type[Model]) -> tuple[str, list[str]]:
    table = model._meta.db_table
    columns = [field.attname for field in model._meta.concrete_fields if not field.primary_key]
    listed = ", ".join(f'"{column}"' for column in columns)
    source = f"jsonb_populate_recordset(NULL::{table}, %s::jsonb)"
    return f"INSERT INTO {table} ({listed}) SELECT {listed} FROM {source} RETURNING id", columns
