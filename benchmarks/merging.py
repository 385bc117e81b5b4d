"""How long merging and deleting a large project take, beside the time that saving its memories took.

    python -m benchmarks.merging [--memories 40000]

It starts a server of its own without the embedding model. A twentieth of the memories' outside ids collide.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.installation import Api, Installation, eventually

WORDS = [f"{first}{second}" for first in ("tax", "cart", "pay", "ship", "user", "stock") for second in range(500)]
PATIENCE = 1_800


def load(api: Api, project: str, count: int) -> None:
    chance = random.Random(count)
    for start in range(0, count, 1000):
        rows = [
            {
                "project": project,
                "content": " ".join(chance.choices(WORDS, k=60)),
                "external_id": f"row-{number}",
                "session": f"session-{number // 3}",
                "tags": [chance.choice(WORDS)],
            }
            for number in range(start, min(start + 1000, count))
        ]
        api.post("/observations/batch", json={"observations": rows}, timeout=PATIENCE).raise_for_status()


@contextmanager
def timed(label: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{label:<24}{time.perf_counter() - started:6.1f} s", flush=True)


def measure(api: Api, memories: int) -> None:
    load(api, "shop", memories // 20)
    with timed(f"save {memories:,}"):
        load(api, "blog", memories)
    wanted = api.save("The walrus cluster runs the blog.", project="blog").raise_for_status().json()["id"]
    eventually(api.has_caught_up, seconds=PATIENCE)

    with timed("merge"):
        merge = api.post("/projects/blog/merge", json={"into": "shop"}, timeout=PATIENCE).raise_for_status().json()
    if merge["observations"] != memories + 1 or api.found("walrus") != [wanted]:
        raise SystemExit("The merge lost memories.")
    print(f"{'ids renumbered':<24}{len(merge['renumbered']):6,}")
    eventually(api.has_caught_up, seconds=PATIENCE)

    with timed("delete"):
        api.delete("/projects/shop", timeout=PATIENCE).raise_for_status()
    if api.get("/status").json()["observations"]:
        raise SystemExit("The deletion left memories.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--memories", type=int, default=40_000)
    parser.add_argument("--port", type=int, help="Left out: any free one.")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(Path(folder), port=options.port, CAIRN_EMBEDDINGS="off") as server,
    ):
        measure(server.organization("merging"), options.memories)


if __name__ == "__main__":
    main()
