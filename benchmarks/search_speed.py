"""Search and save times over HTTP, each beside its baseline in the same run.

    python -m benchmarks.search_speed SET --url URL --key KEY [--load] [modes] [saves] [import]

The server should run on this machine (CAIRN_DATA_DIR), with the model, and with a high CAIRN_KEY_REQUESTS_PER_MINUTE.
Whatever is compared takes turns, so that a slow minute slows all alike. No result comes from a cache.

  modes   each mode against SQLite FTS5 in this process, with recall, and the CPU time and memory of the installation
  saves   a save against a GET of one observation
  import  searches while another project's import is being embedded, against the same before it
"""

import argparse
import gzip
import http.client
import json
import re
import sqlite3
import statistics
import time
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks.soak import megabytes
from config.local import places
from config.local.folder import DataFolder
from memory.text.stop_words import STOP_WORDS


class Server:
    """Through the standard library's client, which adds least to the time."""

    def __init__(self, url, key):
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=300)
        self.headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def call(self, path, body=None):
        payload = None if body is None else json.dumps(body).encode()
        self.connection.request("GET" if body is None else "POST", f"/api/v1{path}", payload, self.headers)
        reply = self.connection.getresponse()
        text = reply.read()
        if reply.status >= 300:
            raise SystemExit(f"{path}: {reply.status} {text[:300]!r}")
        return json.loads(text)

    def store(self, memories, **fields):
        started = time.perf_counter()
        for at in range(0, len(memories), 500):
            rows = [{"external_id" if k == "id" else k: v for k, v in m.items()} for m in memories[at : at + 500]]
            self.call("/observations/batch", {"observations": [row | fields for row in rows]})
        return len(memories) / (time.perf_counter() - started)

    def catch_up(self):
        while self.call("/status")["backlog"]:
            time.sleep(1)

    def search(self, query, mode="balanced", *, with_files=False, **fields):
        body = {"project": query["project"], "query": query["query"], "retrieval_mode": mode, **fields}
        if "before" in query:
            body["until"] = (datetime.fromisoformat(query["before"]) - timedelta(seconds=1)).isoformat()
        if with_files:
            body["near_files"] = query.get("files", [])
        while (reply := self.call("/search", body))["source_summary"]["pending_sources"]:
            time.sleep(0.05)
        return [row["external_id"] for row in reply["results"]]


class Sqlite:
    """A good keyword search: any word may match, with Porter stemming and without stop words, ranked by BM25."""

    def __init__(self, memories):
        self.database, self.tables = sqlite3.connect(":memory:"), {}
        for memory in memories:
            if memory["project"] not in self.tables:
                table = self.tables[memory["project"]] = f"t{len(self.tables)}"
                columns = "title, content, id UNINDEXED, at UNINDEXED, tokenize='porter unicode61'"
                self.database.execute(f"CREATE VIRTUAL TABLE {table} USING fts5({columns})")
            row = [memory[name] for name in ("title", "content", "id", "created_at")]
            self.database.execute(f"INSERT INTO {self.tables[memory['project']]} VALUES (?, ?, ?, ?)", row)

    def search(self, query):
        words = sorted(set(re.findall(r"\w+", query["query"].lower())) - STOP_WORDS)
        table, match = self.tables[query["project"]], " OR ".join(f'"{word}"' for word in words) or '""'
        statement = f"SELECT id FROM {table} WHERE {table} MATCH ? AND at < ? ORDER BY rank LIMIT 10"
        return [row[0] for row in self.database.execute(statement, (match, query.get("before", "9999")))]


def read_set(folder):
    with gzip.open(folder / "memories.jsonl.gz", "rt", encoding="utf-8") as lines:
        memories = [json.loads(line) for line in lines]
    return memories, [json.loads(line) for line in (folder / "queries.jsonl").read_text("utf-8").splitlines()]


def spread(queries, count):
    count = min(count, len(queries))
    return [queries[at * len(queries) // count] for at in range(count)]


def compare(systems, queries, *, each_turn=20):
    """Prints each system's times, as a multiple of the first one's too, and its recall if it returns ids."""
    times, recalls = defaultdict(list), defaultdict(list)
    for turn, start in enumerate(range(0, len(queries), each_turn)):
        # Whichever comes second finds the rows in the processor's cache, so the order changes.
        for name, ask in list(systems.items())[:: -1 if turn % 2 else 1]:
            for query in queries[start : start + each_turn]:
                started = time.perf_counter()
                found = ask(query)
                times[name].append(1000 * (time.perf_counter() - started))
                if isinstance(found, list):
                    recalls[name].append(len(set(found) & set(query["relevant"])) / len(query["relevant"]))
    medians = {name: statistics.median(values) for name, values in times.items()}
    for name, p50 in medians.items():
        p95 = statistics.quantiles(times[name], n=20)[-1]
        recall = f", Recall@10 {statistics.mean(recalls[name]):.3f}" if recalls[name] else ""
        ratio = p50 / next(iter(medians.values()))
        print(
            f"{name:22} p50 {p50:6.1f} ms ({ratio:.2f}x), p95 {p95:6.1f} ms ({p95 / p50:.1f}x p50){recall}", flush=True
        )
    return medians


def installation():
    supervisor = psutil.Process(DataFolder(places.data_dir()).process_ids()["web"]).parent()
    return [supervisor, *supervisor.children(recursive=True)]


def cpu_ms():
    times = [process.cpu_times() for process in installation()]
    return 1000 * sum(each.user + each.system + each.children_user + each.children_system for each in times)


def modes(server, memories, queries):
    systems = {mode: lambda query, mode=mode: server.search(query, mode) for mode in ("fast", "balanced")}
    compare({"SQLite FTS5": Sqlite(memories).search, **systems}, queries)
    compare({"deep": lambda query: server.search(query, "deep")}, spread(queries, len(queries) // 4))
    some, before = spread(queries, 100), cpu_ms()
    for query in some:
        server.search(query)
    print(f"balanced: {(cpu_ms() - before) / len(some):.1f} ms of CPU a search, in all processes")
    postgres = [process for process in installation() if process.name() == "postgres"]
    others = [process for process in installation() if process not in postgres]
    private = sum(process.memory_full_info().uss for process in postgres) / 1e6
    print(f"Memory: {megabytes(others):.0f} MB (PSS), and at most {private:.0f} MB for Postgres without its cache")


def saves(server, memories, queries):
    """Into the set's own project, so that each save is compared with all its memories. They are deleted again."""
    project, tag = memories[0]["project"], "benchmark-save"
    known = server.call(f"/observations?project={project}&limit=1")["results"][0]["id"]

    def save(query):
        return server.call("/observations", {"project": project, "content": query["query"], "tags": [tag]})

    compare({"GET one": lambda query: server.call(f"/observations/{known}"), "save": save}, queries)
    server.call("/observations/delete", {"project": project, "tags": [tag]})


def during_import(server, memories, queries):
    project = f"import-{int(time.time())}"
    [idle] = compare({"idle": server.search}, queries).values()
    print(f"Stored at {server.store(memories[-10_000:], project=project):.0f} rows a second")
    [busy] = compare({"while embedding": server.search}, queries).values()
    print(f"{busy / idle:.2f}x, with a backlog of {server.call('/status')['backlog']} left")
    server.call("/observations/delete", {"project": project})


PARTS = {"modes": modes, "saves": saves, "import": during_import}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path, metavar="SET")
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: modes")
    parser.add_argument("--url", required=True)
    parser.add_argument("--key", required=True)
    parser.add_argument("--load", action="store_true", help="store the set first, and wait until it is embedded")
    parser.add_argument("--queries", type=int, default=300)
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    server, (memories, queries) = Server(options.url, options.key), read_set(options.set)
    if options.load:
        print(f"Stored at {server.store(memories):.0f} rows a second", flush=True)
        server.catch_up()
    for query in queries[-20:]:
        server.search(query)
    for part in options.parts or ["modes"]:
        PARTS[part](server, memories, spread(queries, options.queries))


if __name__ == "__main__":
    main()
