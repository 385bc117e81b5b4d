"""One installation, whose processes are killed and frozen. Each test leaves it to recover unaided."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from benchmarks import soak
from config.local.processes import Child
from tests.installation import CONFIG, Installation, eventually, is_ready


@pytest.fixture(scope="module")
def cairn(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("outages")) as installation:
        yield installation


@pytest.fixture(scope="module")
def api(cairn):
    with cairn.organization("acme") as client:
        client.save("Deploys need the VPN.").raise_for_status()
        yield client


def test_a_short_soak_breaks_no_promise(cairn):
    run = soak.soak(cairn, seconds=12, clients=8, organizations=2)
    assert run.broken == []
    assert {"ok", "503"} <= {call.outcome for call in run.calls}


def test_saves_and_searches_go_on_while_redis_is_frozen(cairn, api):
    with cairn.frozen("valkey"):
        saved = api.save("The otter service owns refunds.").raise_for_status().json()
        assert api.found("otter") == [saved["id"]]
        api.get("/context", params={"project": "shop"}).raise_for_status()
    eventually(api.has_caught_up)


def test_the_sweep_finds_work_whose_messages_were_flushed(cairn, api):
    with cairn.frozen("worker"), cairn.frozen("heavy-worker"):
        job = start_import(api, "flushed", rows=20)
        redis.Redis.from_url(cairn.setting("REDIS_URL")).flushall()
        assert not api.has_caught_up()
    assert finished(api, job)["status"] == "done"
    eventually(api.has_caught_up)


def test_a_frozen_postgres_gives_503_and_not_a_hang(cairn, api):
    with cairn.frozen("postgres"):
        refused = [api.save("The lynx was never acknowledged."), api.search("VPN")]
        assert [reply.status_code for reply in refused] == [503, 503]
        assert all(reply.json()["ok"] is False for reply in refused)
        assert not is_ready(cairn.url)
    eventually(lambda: is_ready(cairn.url))
    assert api.found("lynx") == []


def test_the_first_request_after_a_postgres_crash_succeeds(cairn, api):
    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(api.found, ["VPN"] * 32))
    saved = api.save("The badger cache is warmed at six.").json()
    cairn.kill("postgres")
    eventually(lambda: is_ready(cairn.url))
    assert [api.found("badger") for _ in range(20)] == [[saved["id"]]] * 20


def test_a_locked_table_gives_503_and_leaves_nothing_behind(cairn, api):
    with cairn.database() as database, database.transaction():
        database.execute("LOCK accounts_auditevent")
        assert api.save("The stoat waited for a lock.").status_code == 503
    assert api.found("stoat") == []
    assert api.save("The stoat waited for a lock.").json()["outcome"] == "created"


def test_a_retry_replays_what_a_killed_web_process_had_committed(cairn, api):
    request = {"content": "The marten reply never arrived.", "headers": {"Idempotency-Key": "marten"}}
    body = json.dumps({"project": "shop", "content": request["content"]}, separators=(",", ":"))
    head = f"Host: localhost\r\nAuthorization: Bearer {api.key}\r\nIdempotency-Key: marten\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    with socket.create_connection(("127.0.0.1", cairn.port)) as never_read:
        never_read.sendall(f"POST /api/v1/observations HTTP/1.1\r\n{head}\r\n{body}".encode())
        committed = eventually(lambda: api.found("marten"))
        cairn.kill("web")

    retried = api.save(**request).json()
    assert ([retried["id"]], retried["outcome"]) == (committed, "created")
    eventually(api.has_caught_up)


@pytest.mark.parametrize("fault", ["killed", "paused"])
def test_an_import_has_one_result_when_its_worker_fails_and_workers_and_beats_are_doubled(cairn, api, fault):
    settings = cairn.env | cairn.folder.running_settings()
    second = Child("second worker", [*CONFIG, "worker", "--beat"], env=settings, log=cairn.log)
    with cairn.database() as database:

        def stored():
            query = "SELECT count(*), max(duplicate_count) FROM memory_observation WHERE content LIKE %s"
            return database.execute(query, [f"{fault} row %"]).fetchone()

        job = start_import(api, fault, rows=3000)
        eventually(lambda: stored()[0])
        try:
            with cairn.frozen("heavy-worker"):
                assert stored()[0] < 3000
                second.spawn()
                if fault == "killed":
                    cairn.kill("heavy-worker")
            assert finished(api, job)["status"] == "done"
            eventually(api.has_caught_up)
        finally:
            second.stop()
        assert stored() == (3000, 1)


def start_import(api, word, rows):
    lines = ["title,content", *(f"Row {number},{word} row {number}" for number in range(rows))]
    upload = {"file": ("notes.csv", "\n".join(lines))}
    return api.post("/imports", files=upload, data={"project": word}).raise_for_status().json()["id"]


def finished(api, job):
    eventually(lambda: api.get(f"/imports/{job}").json()["status"] in ("done", "failed"), seconds=180)
    return api.get(f"/imports/{job}").json()
