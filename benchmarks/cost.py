"""What a search and a stored memory cost, how much memory the default installation takes, and how soon it starts.

    python -m benchmarks.cost --memories 10000

The memories are docstrings from Python's standard library, and the queries are their first words. The baseline is
`GET /readyz`: a request with one trivial statement.
"""

import argparse
import ast
import itertools
import sysconfig
import tempfile
import time
import warnings
from pathlib import Path

from benchmarks.soak import megabytes
from tests.installation import Installation, eventually

GROUPS = {"web": ["web"], "workers": ["worker", "heavy-worker"], "postgres": ["postgres"]}


def docstrings():
    seen = set()
    warnings.simplefilter("ignore")
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if {"site-packages", "test", "tests"} & set(path.parts):
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            text = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node)
            if text and 60 <= len(text) <= 5000 and text not in seen:
                seen.add(text)
                yield text


def cpu_seconds(cairn):
    def used(process):
        times = process.cpu_times()
        return times.user + times.system + times.children_user + times.children_system

    return {
        group: sum(used(process) for name in names for process in cairn.processes(name))
        for group, names in GROUPS.items()
    }


def report_cpu(cairn, label, count, work):
    before = cpu_seconds(cairn)
    work()
    each = {group: 1000 * (used - before[group]) / count for group, used in cpu_seconds(cairn).items()}
    parts = ", ".join(f"{group} {ms:.1f}" for group, ms in each.items())
    print(f"{label}: {sum(each.values()):.1f} ms of CPU each ({parts})", flush=True)


def database_bytes(cairn):
    with cairn.database() as database:
        return database.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def measure(cairn, texts, searches):
    api = cairn.organization("acme")
    empty = database_bytes(cairn)

    def store():
        for start in range(0, len(texts), 1000):
            rows = [{"project": "shop", "content": text} for text in texts[start : start + 1000]]
            api.post("/observations/batch", json={"observations": rows}).raise_for_status()
        eventually(api.has_caught_up, seconds=3600)

    print(f"{len(texts)} memories of {sum(map(len, texts)) / len(texts):.0f} characters on average")
    report_cpu(cairn, "Stored, with its background work", len(texts), store)
    print(f"Disk: {(database_bytes(cairn) - empty) / len(texts) / 1000:.1f} GB per million memories, extrapolated")

    queries = [" ".join(text.split()[:7]) for text in texts[:: max(1, len(texts) // searches)]]
    report_cpu(cairn, "Baseline", len(queries), lambda: [api.get(f"{cairn.url}/readyz") for _ in queries])
    for mode in ("fast", "balanced", "deep"):
        eventually(lambda mode=mode: api.search("warm up", retrieval_mode=mode).json()["result_state"] != "degraded")
        report_cpu(
            cairn,
            f"Search, {mode}",
            len(queries),
            lambda mode=mode: [api.found(query, retrieval_mode=mode) for query in queries],
        )
    parts = ", ".join(f"{name} {megabytes(cairn.processes(name)):.0f}" for name in cairn.folder.process_ids())
    print(f"Memory (PSS): {megabytes(cairn.processes()):.0f} MB ({parts})")


def report_start(cairn):
    cairn.stop()
    started = time.monotonic()
    cairn.start()
    ready = time.monotonic() - started
    print(f"A later start: ready after {ready:.1f} s")
    started = time.monotonic()
    cairn.admin("check").check_returncode()
    print(f"Baseline, one process that loads Cairn: {time.monotonic() - started:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--memories", type=int, default=10_000, help="at most; the library has about 5,000")
    parser.add_argument("--searches", type=int, default=200)
    parser.add_argument("--embeddings", choices=("on", "off"), default="on")
    options = parser.parse_args()
    texts = list(itertools.islice(docstrings(), options.memories))
    with (
        tempfile.TemporaryDirectory(prefix="cairn-cost-") as folder,
        Installation(Path(folder), CAIRN_EMBEDDINGS=options.embeddings) as cairn,
    ):
        measure(cairn, texts, options.searches)
        report_start(cairn)


if __name__ == "__main__":
    main()
