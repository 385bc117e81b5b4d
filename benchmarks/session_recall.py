"""Times context and session recall as multiples of reading one observation, and the workers' cost for overlaps.

    python -m benchmarks.session_recall memories.jsonl.gz [--times 10] [--folder DIR]

The file has one memory a line, with `id`, `project`, `session`, `created_at`, `title`, `content` and `tags`. Each
session gets a log: its start, a line for each memory, and its close. Every fifth line references the latest earlier
memory with the same first tag. `--times` copies the history into earlier decades of the same project.

It runs an installation of its own on loopback. With `--folder`, the next run finds the data loaded.
"""

import argparse
import calendar
import gzip
import http.client
import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import psutil

from tests.installation import Installation, eventually

BASELINE = "GET /observations/{id}"
MAX_CPU_SECONDS, MAX_MEGABYTES = 60, 300
YEARS_A_COPY = 28

ADD_LOGS = """
    UPDATE memory_session s SET topic = (
        SELECT title FROM memory_observation WHERE session_id = s.id ORDER BY created_at, id LIMIT 1);
    INSERT INTO memory_entry (organization_id, project_id, session_id, sync_id, type, subtype, summary, detail, cost,
                              pinned, metadata, created_at, author_label, agent)
    SELECT organization_id, project_id, session_id, sync_id, type, '', summary, '', 0, false, '{}', at, '', '' FROM (
        SELECT organization_id, project_id, id, 'start-' || id, 'session_start', 'Session started: ' || topic,
               started_at, 0 FROM memory_session
        UNION ALL
        SELECT organization_id, project_id, session_id, 'line-' || id, 'log_entry', title, created_at, 1
        FROM memory_observation
        UNION ALL
        SELECT organization_id, project_id, id, 'close-' || id, 'session_close', 'Session closed', last_active_at, 2
        FROM memory_session
    ) lines(organization_id, project_id, session_id, sync_id, type, summary, at, place) ORDER BY at, place;
    INSERT INTO memory_entryreference (organization_id, entry_id, observation_id)
    SELECT e.organization_id, e.id, o.earlier
    FROM (SELECT id, lag(id) OVER (PARTITION BY tags[1] ORDER BY id) AS earlier FROM memory_observation) o
    JOIN memory_entry e ON e.sync_id = 'line-' || o.id WHERE o.id % 5 = 0 AND o.earlier IS NOT NULL
"""
# For each table: the columns that hold ids, the times, and the texts that must stay unique.
COPIED = {
    "memory_session": (["id", "number"], ["started_at", "last_active_at", "ended_at"], ["external_id"]),
    "memory_observation": (["id", "session_id"], ["created_at", "updated_at"], ["external_id", "sync_id"]),
    "memory_entry": (["id", "session_id"], ["created_at"], ["sync_id"]),
    "memory_entryreference": (["id", "entry_id", "observation_id"], [], []),
}
IDS_A_COPY = 1_000_000


def load(installation, api, memories, times):
    with installation.database() as database:
        database.execute("SET statement_timeout = 0")
        if not database.execute("SELECT FROM memory_entry LIMIT 1").rowcount:
            rows = [{"external_id" if name == "id" else name: value for name, value in row.items()} for row in memories]
            for start in range(0, len(rows), 500):
                api.post("/observations/batch", json={"observations": rows[start : start + 500]}).raise_for_status()
            database.execute("ANALYZE")
            eventually(api.has_caught_up, seconds=600)
            database.execute(ADD_LOGS)
        present = database.execute("SELECT max(id) FROM memory_session").fetchone()[0] // IDS_A_COPY + 1
        if present > times:
            sys.exit(f"This folder holds {present} times the data already.")
        for copy in range(present, times):
            with database.transaction():
                for table in COPIED:
                    database.execute(copying(database, table, copy))
        database.execute("ANALYZE")


def copying(database, table, copy):
    ids, moments, texts = COPIED[table]
    values = {column.name: f'"{column.name}"' for column in database.execute(f"TABLE {table} LIMIT 0").description}
    values |= {column: f"{column} + {copy * IDS_A_COPY}" for column in ids}
    values |= {column: f"{column} - interval '{copy * YEARS_A_COPY} years'" for column in moments}
    values |= {column: f"{column} || '-copy{copy}'" for column in texts}
    return f"INSERT INTO {table} SELECT {', '.join(values.values())} FROM {table} WHERE id < {IDS_A_COPY} ORDER BY id"


def cpu_seconds(installation, name):
    total = 0
    for process in installation.processes(name):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def compute_overlaps(installation):
    """From nothing, by the real worker. Returns its CPU seconds, Postgres's, and its largest process's peak."""
    with installation.database() as database:
        with database.transaction():
            database.execute("SET LOCAL statement_timeout = 0")
            database.execute("TRUNCATE recall_mark, recall_overlap, recall_overlapstate")
            database.execute("UPDATE memory_session SET overlaps_owed = true")
            before = [cpu_seconds(installation, name) for name in ("worker", "postgres")]
        peak = 0
        owed = """SELECT EXISTS (SELECT FROM memory_session WHERE overlaps_owed)
                      OR EXISTS (SELECT FROM recall_overlapstate WHERE needs_ranking)"""
        while database.execute(owed).fetchone()[0]:
            for _ in range(20):
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, *(process.memory_info().rss for process in installation.processes("worker")))
                time.sleep(0.05)
        after = [cpu_seconds(installation, name) for name in ("worker", "postgres")]
        database.execute("VACUUM ANALYZE")
    return after[0] - before[0], after[1] - before[1], peak / 2**20


def requests_of(memories, ids, chance):
    """One round: each kind of request once, about a memory picked at random."""
    memory = chance.choice(memories)
    project = {"project": memory["project"]}
    year, month = map(int, memory["created_at"][:7].split("-"))
    days = {"from_date": f"{year}-{month:02}-01", "to_date": f"{year}-{month:02}-{calendar.monthrange(year, month)[1]}"}
    words = (memory["title"] or memory["content"]).split()
    start = chance.randrange(max(1, len(words) - 1))
    return {
        BASELINE: f"/observations/{chance.choice(ids)}",
        "context": f"/context?{urlencode(project)}",
        "temporal, one month": f"/recall/temporal?{urlencode(project | days)}",
        "topic, two words of a title": f"/recall/topic?{urlencode(project | {'query': ' '.join(words[start:][:2])})}",
        "topology": f"/recall/topology?{urlencode(project)}",
    }


def time_requests(installation, key, memories, rounds):
    """By kind: the milliseconds of each request, and the rows in each reply."""
    with installation.database() as database:
        ids = [row[0] for row in database.execute("SELECT id FROM memory_observation")]
    chance, measured = random.Random(1), {}
    # The plainest client there is: its own time would count on both sides, and flatter the ratio.
    server = http.client.HTTPConnection("127.0.0.1", installation.port)
    for number in range(-10, rounds):
        requests = list(requests_of(memories, ids, chance).items())
        for kind, path in chance.sample(requests, len(requests)):
            started = time.perf_counter()
            server.request("GET", f"/api/v1{path}", headers={"Authorization": f"Bearer {key}"})
            body = server.getresponse().read()
            took = time.perf_counter() - started
            reply = json.loads(body)
            if kind != BASELINE and reply.get("result_state") not in ("ready", "empty"):
                sys.exit(f"{path}: {body[:300]}")
            if number >= 0:
                rows = reply.get("count", len(reply.get("observations", [reply])))
                measured.setdefault(kind, []).append((took * 1000, rows))
    return {kind: measured[kind] for kind, _ in requests}


def report(measured, allowed):
    baseline = statistics.median(took for took, _ in measured[BASELINE])
    print(f"{'':30}{'p50 ms':>8}{'p95 ms':>8}{'ratio':>7}{'rows':>6}   (allowed: {allowed}x)")
    ratios = []
    for kind, results in measured.items():
        times, rows = zip(*results, strict=True)
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        ratios.append(median / baseline)
        print(f"{kind:30}{median:8.2f}{slow:8.2f}{ratios[-1]:7.2f}{statistics.median(rows):6.0f}")
    return max(ratios) <= allowed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("memories", type=Path)
    parser.add_argument("--times", type=int, default=1, choices=range(1, 31), metavar="N")
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--only", choices=["overlaps", "requests"], help="requests needs a --folder that was run once")
    options = parser.parse_args()
    with gzip.open(options.memories, "rt", encoding="utf-8") as lines:
        memories = [json.loads(line) for line in lines]

    is_met = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        with Installation(folder) as installation:
            api = installation.organization("benchmark")
            load(installation, api, memories, options.times)
            counts = api.get("/status").json()
            print(f"{counts['sessions']:,} sessions, {counts['observations']:,} observations")
            if options.only != "requests":
                worker, postgres, megabytes = compute_overlaps(installation)
                print(f"All overlaps: {worker:.1f} CPU s in the worker, {postgres:.1f} in Postgres, {megabytes:.0f} MB")
                is_met = options.times > 1 or (worker + postgres < MAX_CPU_SECONDS and megabytes < MAX_MEGABYTES)
            if options.only != "overlaps":
                measured = time_requests(installation, api.key, memories, options.rounds)
                is_met &= report(measured, 3 if options.times == 1 else 5)
    sys.exit(0 if is_met else "A target was missed.")


if __name__ == "__main__":
    main()
