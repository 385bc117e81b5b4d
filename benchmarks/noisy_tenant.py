"""One organisation's search times and background work, alone and while another floods or imports.

    python -m benchmarks.noisy_tenant

It runs an installation of its own on loopback. The memories are docstrings from Python's standard library. The
flood comes from a process of its own, over 32 connections, with the rate limits raised out of its way.
"""

import argparse
import asyncio
import itertools
import json
import multiprocessing
import statistics
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from benchmarks.cost import docstrings
from tests.installation import Installation, eventually

CONNECTIONS = 32
PAUSE_SECONDS = 0.05
NO_LIMITS = {"CAIRN_KEY_REQUESTS_PER_MINUTE": 10**9, "CAIRN_ORG_REQUESTS_PER_MINUTE": 10**9}


def query_of(text):
    return " ".join(text.split()[:8])


def load(api, texts):
    for start in range(0, len(texts), 500):
        rows = [{"project": "shop", "content": text} for text in texts[start : start + 500]]
        api.post("/observations/batch", json={"observations": rows}, timeout=300).raise_for_status()
    eventually(api.has_caught_up, seconds=3600)


def send_flood(port, key, path, bodies, seconds, stop, results):
    """Bare sockets, so that the flood's sender takes little of the machine from the server."""
    statuses, deadline, bodies = Counter(), time.monotonic() + seconds, itertools.cycle(bodies)

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.monotonic() < deadline and not stop.is_set():
            body = json.dumps(next(bodies)).encode()
            head = f"POST /api/v1{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
            statuses[int(headers.split()[1])] += 1
        writer.close()

    async def flood():
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))

    asyncio.run(flood())
    results.put(dict(statuses))


@contextmanager
def flooding(cairn, api, path, bodies):
    stop, results = multiprocessing.Event(), multiprocessing.Queue()
    sender = multiprocessing.Process(target=send_flood, args=(cairn.port, api.key, path, bodies, 300, stop, results))
    sender.start()
    time.sleep(2)
    notes = []
    try:
        yield notes
    finally:
        stop.set()
        notes.append(f"its replies: {results.get(timeout=120)}")
        sender.join()


@contextmanager
def importing(api, texts, rows):
    lines = (
        json.dumps({"project": "big", "content": text, "external_id": str(number), "session": f"s{number // 5}"})
        for number, text in zip(range(rows), itertools.cycle(texts))
    )
    upload = {"file": ("rows.jsonl", "\n".join(lines).encode())}
    job = f"/imports/{api.post('/imports', files=upload, timeout=300).raise_for_status().json()['id']}"
    eventually(lambda: api.get(job).json()["progress"]["done"], seconds=600)
    notes = []
    yield notes
    progress = api.get(job).json()["progress"]
    assert progress["done"] < progress["total"], "the import ended before the measurement: raise --import-rows"
    notes.append(f"{progress['done']:,} of {progress['total']:,} rows by then")


@contextmanager
def nothing():
    yield []


def search_times(api, queries, seconds):
    times, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        started = time.perf_counter()
        api.search(next(queries)).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(PAUSE_SECONDS)
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


def small_import_seconds(api, label):
    """From the upload until the organisation is owed nothing: the import, term statistics, and any embeddings."""
    rows = "\n".join(json.dumps({"project": "notes", "content": f"Note {number} of {label}."}) for number in range(20))
    started = time.monotonic()
    api.post("/imports", files={"file": ("notes.jsonl", rows.encode())}).raise_for_status()
    eventually(api.has_caught_up, seconds=600)
    return time.monotonic() - started


def measure(cairn, options):
    texts = list(itertools.islice(docstrings(), 2 * options.memories))
    ours, theirs = texts[::2], texts[1::2]
    quiet, noisy = cairn.organization("quiet"), cairn.organization("noisy")
    load(quiet, ours)
    load(noisy, theirs)
    # The number keeps any cache out of it.
    queries = (f"{query_of(text)} {number}" for number, text in enumerate(itertools.cycle(ours)))
    searches = [{"project": "shop", "query": query_of(text)} for text in theirs]
    saves = [{"project": "shop", "content": text} for text in texts]
    batches = [{"observations": saves[start : start + 100]} for start in range(0, len(saves), 100)]
    neighbours = {
        "alone": nothing,
        "flood of searches": lambda: flooding(cairn, noisy, "/search", searches),
        "flood of saves": lambda: flooding(cairn, noisy, "/observations", saves),
        "flood of batches": lambda: flooding(cairn, noisy, "/observations/batch", batches),
        "large import": lambda: importing(noisy, texts, options.import_rows),
    }
    search_times(quiet, queries, 2)
    print(f"{'the neighbour':<20}{'p50 ms':>8}{'p95 ms':>8}{'p95 ratio':>11}{'background s':>14}")
    alone = None
    for label, neighbour in neighbours.items():
        with neighbour() as notes:
            p50, p95 = search_times(quiet, queries, options.seconds)
            background = small_import_seconds(quiet, label)
        alone = alone or p95
        print(f"{label:<20}{p50:>8.1f}{p95:>8.1f}{p95 / alone:>11.2f}{background:>14.1f}  {''.join(notes)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--memories", type=int, default=1_000, help="of each organisation")
    parser.add_argument("--import-rows", type=int, default=60_000)
    parser.add_argument("--seconds", type=float, default=12, help="of searching beside each neighbour")
    parser.add_argument("--no-model", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)  # under root, Postgres runs as another user
        model = {"CAIRN_EMBEDDINGS": "off" if options.no_model else "on"}
        with Installation(Path(scratch), **model, **NO_LIMITS) as cairn:
            measure(cairn, options)


if __name__ == "__main__":
    main()
