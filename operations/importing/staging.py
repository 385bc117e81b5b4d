"""The first step of a job: read the whole upload into batches. A broken file fails here, before any row is written."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson

from operations.importing.detection import read_upload
from operations.importing.files.source import BrokenFile, Source
from operations.importing.leases import Lease
from operations.importing.records import RECORD, Record
from operations.importing.uploads import first_chunk, store_chunk
from operations.importing.writing.batches import projects_named

MAX_PROJECTS = 1000
# A batch is one transaction, and saves to its projects wait for it.
BATCH_ROWS = 200
_BATCH_BYTES = 256 * 1024
_BATCH_PROJECTS = 20


def stage(lease: Lease) -> None:
    job = lease.job
    with lease.holding():
        job.chunks.filter(is_batch=True).delete()  # left by a worker that died while reading
    rows = 0
    with tempfile.TemporaryDirectory(prefix="cairn-import-") as folder:
        upload = Source(job.file_name, _download(lease, Path(folder)))
        reading = read_upload(
            upload, Path(folder), project=job.project, day_first=job.day_first, on_progress=lease.renew
        )
        with reading as (found_format, records):
            for number, lines in enumerate(in_batches(records)):
                with lease.holding():
                    store_chunk(job, number, b"\n".join(lines), is_batch=True)
                rows += len(lines)
    with lease.holding():
        job.chunks.filter(is_batch=False).delete()
        lease.release(format=found_format, rows_total=rows)


def read_batch(data: bytes) -> list[Record]:
    return [RECORD.validate_json(line) for line in data.split(b"\n")]


def _download(lease: Lease, folder: Path) -> Path:
    path, number = folder / "upload", -1
    with path.open("wb") as file:
        while chunk := first_chunk(lease.job, is_batch=False, after=number):
            number, data = chunk
            file.write(data)
            lease.renew()
    return path


def in_batches(records: Iterable[Record]) -> Iterator[list[bytes]]:
    lines: list[bytes] = []
    size, projects, all_projects = 0, set[str](), set[str]()
    for record in records:
        projects.update(projects_named(record))
        all_projects.update(projects_named(record))
        if len(all_projects) > MAX_PROJECTS:
            raise BrokenFile(record.place, f"an import may name {MAX_PROJECTS:,} projects at most.")
        lines.append(orjson.dumps({"kind": record.kind} | record.model_dump(exclude_defaults=True)))
        size += len(lines[-1])
        if len(lines) >= BATCH_ROWS or size >= _BATCH_BYTES or len(projects) >= _BATCH_PROJECTS:
            yield lines
            lines, size, projects = [], 0, set()
    if lines:
        yield lines
