"""Search times in an installation that has grown, each beside a baseline that shows the machine's drift.

    python -m benchmarks.search_scale SET project --url URL --key KEY [--times 10] [--vectors]
    python -m benchmarks.search_scale SET tenants --url URL --key KEY [--organizations 1000]

It copies rows by SQL inside the installation on this machine (CAIRN_DATA_DIR), and leaves them there: use one that
you will throw away.

  project  The set, which is loaded already, gains copies of its whole history in earlier decades. Each answer then has
           older twins, and every word is that many times commoner. With --vectors, the copies get synthetic vectors.
           It is timed before and after, beside SQLite FTS5.
  tenants  The set's last 1,000 memories are loaded into an empty installation, then copied to other organisations.
           It takes turns with a second installation, started here, in which the project is alone.
"""

import argparse
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.search_speed import Server, Sqlite, compare, read_set, spread
from config.local import places
from config.local.folder import DataFolder
from tests.installation import Installation

MODES = ("fast", "balanced")
IDS_A_COPY = 10_000_000
SHIFT = f"copy * {IDS_A_COPY}::bigint"
ROWS = {
    "memory_session": "project_id = %(project)s",
    "memory_observation": "project_id = %(project)s",
    "memory_searchdocument": "shelf = %(project)s",
    "memory_embedding": "shelf = %(project)s",
    "memory_termcount": "shelf = %(project)s",
    "accounts_project": "id = %(project)s",
    "accounts_organization": "id = (SELECT organization_id FROM accounts_project WHERE id = %(project)s)",
}
# Copies of a vector would all be one point of the graph. Changing signs keeps its length, and spreads them out.
SCATTERED = """vector * (
    SELECT array_agg(CASE WHEN hashint8(copy * 1000 + place) %% 8 = 0 THEN -1 ELSE 1 END)::halfvec
    FROM generate_series(1, 384) place
)"""


def copy_rows(database, table, project, copies, changes):
    """`changes` gives SQL for the columns that differ in a copy, where the table has them."""
    columns = [column.name for column in database.execute(f"SELECT * FROM {table} LIMIT 0").description]
    names = ", ".join(f'"{name}"' for name in columns)
    values = ", ".join(changes.get(name, f'"{name}"') for name in columns)
    source = f"generate_series(1, %(copies)s::int) copy, {table} WHERE {ROWS[table]} ORDER BY copy"
    database.execute(
        f"INSERT INTO {table} ({names}) SELECT {values} FROM {source}", {"project": project, "copies": copies}
    )


def shifted(*columns):
    return {column: f"{column} + {SHIFT}" for column in columns}


@contextmanager
def rebuilding(database, *indexes):
    """Building an index again is several times quicker than adding to it."""
    definitions = [database.execute("SELECT pg_get_indexdef(%s::regclass)", [name]).fetchone()[0] for name in indexes]
    database.execute(f"DROP INDEX {', '.join(indexes)}")
    yield
    for definition in definitions:
        database.execute(definition)


def grow_project(database, project, options):
    changes = shifted("id", "session_id", "observation_id", "number") | {"vector": SCATTERED, "overlaps_owed": "false"}
    changes |= {name: f"coalesce(nullif({name}, '') || '-' || copy, '')" for name in ("external_id", "sync_id")}
    changes["created_at"] = "created_at - copy * interval '30 years'"
    with rebuilding(database, "searchdocument_lexemes", *["embedding_graph"] * options.vectors):
        for table in list(ROWS)[: 4 if options.vectors else 3]:
            copy_rows(database, table, project, options.times - 1, changes)
    database.execute("UPDATE memory_termcount SET count = count * %s WHERE shelf = %s", [options.times, project])


def add_tenants(database, project, options):
    changes = shifted("id", "organization_id", "project_id", "session_id", "observation_id", "shelf")
    changes |= {"slug": "slug || '-' || copy", "author_id": "NULL", "key_id": "NULL", "overlaps_owed": "false"}
    with rebuilding(database, "searchdocument_lexemes"):
        for table in ROWS:
            copy_rows(database, table, project, options.organizations - 1, changes)


@contextmanager
def growing(server, memories, how, options):
    """Yields the function that grows the installation."""
    project = server.call(f"/projects/{memories[0]['project']}")["id"]

    def grow():
        started = time.monotonic()
        how(database, project, options)
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")
        [[total]] = database.execute("SELECT count(*) FROM memory_observation").fetchall()
        print(f"{total:,} memories in the installation, copied in {time.monotonic() - started:.0f} s", flush=True)

    with psycopg.connect(DataFolder(places.data_dir()).running_settings()["DATABASE_URL"], autocommit=True) as database:
        # As a replica, Postgres checks no foreign keys.
        database.execute(
            "SET statement_timeout = 0; SET maintenance_work_mem = '1GB'; SET session_replication_role = replica"
        )
        database.execute("VACUUM ANALYZE")
        yield grow


def warm_and_compare(systems, queries, count):
    for ask in systems.values():
        for query in queries[-30:]:
            ask(query)
    return compare(systems, spread(queries, count))


def large_project(server, memories, queries, options):
    systems = {"SQLite FTS5": Sqlite(memories).search} | {mode: partial(server.search, mode=mode) for mode in MODES}
    with growing(server, memories, grow_project, options) as grow:
        before = warm_and_compare(systems, queries, options.queries)
        grow()
    after = warm_and_compare(systems, queries, options.queries)
    print(", ".join(f"{name} {after[name] / before[name]:.2f}x" for name in before))


def many_tenants(server, memories, queries, options):
    memories = memories[-1000:]
    queries = [{name: value for name, value in query.items() if name != "before"} for query in queries]
    settings = {"CAIRN_EMBEDDINGS": "on", "CAIRN_KEY_REQUESTS_PER_MINUTE": 10**6, "CAIRN_ORG_REQUESTS_PER_MINUTE": 0}
    with TemporaryDirectory() as folder, Installation(Path(folder), **settings) as second:
        key = second.organization("alone").key
        for each in (server, Server(second.url, key)):
            each.store(memories)
            each.catch_up()
        with second.database() as database:
            database.execute("VACUUM ANALYZE")
        with growing(Server(options.url, options.key), memories, add_tenants, options) as grow:
            grow()
        servers = {"alone": Server(second.url, key), "among all": Server(options.url, options.key)}
        for mode in MODES:
            systems = {f"{mode}, {name}": partial(each.search, mode=mode) for name, each in servers.items()}
            warm_and_compare(systems, queries, options.queries)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path, metavar="SET")
    parser.add_argument("growth", choices=("project", "tenants"))
    parser.add_argument("--url", required=True)
    parser.add_argument("--key", required=True)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--vectors", action="store_true")
    parser.add_argument("--organizations", type=int, default=1000)
    parser.add_argument("--queries", type=int, default=200)
    options = parser.parse_args()

    run = large_project if options.growth == "project" else many_tenants
    run(Server(options.url, options.key), *read_set(options.set), options)


if __name__ == "__main__":
    main()
