import json
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis

from config.local.processes import free_port
from tests.config.release_fixtures import ORGANIZATION, RELEASES
from tests.installation import Api, Installation, eventually, exported, run_config


@pytest.fixture(scope="module")
def cairn(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("backups")) as installation:
        yield installation


@pytest.fixture(scope="module")
def acme(cairn):
    with cairn.organization("acme") as api:
        api.save("Deploys need the VPN.", topic_key="deploys", tags=["ops"], session="monday").raise_for_status()
        api.save("Deploys need the VPN and a ticket. Привет, 世界.", topic_key="deploys").raise_for_status()
        api.save("I prefer tabs.", scope="personal").raise_for_status()
        yield api


@pytest.fixture(scope="module")
def backup(cairn, acme):
    """A backup made while another organisation writes, with the export of that moment."""
    globex, done = cairn.organization("globex"), threading.Event()

    def keep_saving():
        number = 0
        while not done.wait(0.05):
            globex.save(f"Note {(number := number + 1)}").raise_for_status()

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(keep_saving)
        result = cairn.admin("backup")
        done.set()
        writing.result()
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip()), exported(acme)


def test_a_backup_is_private_and_never_replaces_a_file(cairn, backup):
    path, _ = backup
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "never replaces" in cairn.admin("backup", path).stderr


def test_restoring_while_serving_brings_back_the_same_export(cairn, acme, backup):
    path, export = backup
    recalled = acme.found("VPN")
    acme.delete(f"/observations/{recalled[0]}").raise_for_status()
    acme.save("The ibis was saved after the backup.").raise_for_status()
    assert "add --yes" in cairn.admin("restore", path).stderr
    assert exported(acme) != export

    with cairn.database() as reader, pytest.raises(Exception, match=r"terminat|closed"), reader.transaction():
        reader.execute("SELECT count(*) FROM memory_observation")
        result = cairn.admin("restore", path, "--yes")

    assert result.returncode == 0, result.stderr
    assert exported(acme) == export
    assert acme.found("VPN") == recalled
    assert acme.found("ibis") == []
    assert len(list(path.parent.glob("before-restore-*.dump"))) == 1
    eventually(acme.has_caught_up)


@pytest.mark.parametrize("damage", [lambda dump: dump[:-200], lambda dump: json.dumps({"not": "a dump"}).encode()])
def test_a_damaged_backup_changes_nothing(cairn, acme, backup, tmp_path, damage):
    acme.save(f"Saved just before {tmp_path.name}.").raise_for_status()
    before = exported(acme)
    (tmp_path / "damaged.dump").write_bytes(damage(backup[0].read_bytes()))

    result = cairn.admin("restore", tmp_path / "damaged.dump", "--yes")

    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert exported(acme) == before


def test_a_backup_moves_to_an_outside_postgres(acme, backup, outside_database, tmp_path):
    path, export = backup
    with Installation(tmp_path, DATABASE_URL=outside_database()) as moved:
        result = moved.admin("restore", path, "--yes")
        assert result.returncode == 0, result.stderr
        api = Api(moved.url, acme.key)
        assert exported(api) == export
        assert api.found("VPN")
        assert not (moved.folder.path / "postgres").exists()


def test_work_that_was_owed_at_the_backup_is_done_after_the_restore(cairn, acme):
    with cairn.frozen("heavy-worker"):
        upload = {"file": ("notes.csv", "title,content\nOwed,The egret was still being imported.")}
        job = acme.post("/imports", files=upload, data={"project": "shop"}).raise_for_status().json()
        path = cairn.admin("backup").stdout.strip()
        assert acme.found("egret") == []
        redis.Redis.from_url(cairn.setting("REDIS_URL")).flushall()
        assert cairn.admin("restore", path, "--yes").returncode == 0

    eventually(lambda: acme.get(f"/imports/{job['id']}").json()["status"] == "done")
    assert len(acme.found("egret")) == 1


@pytest.mark.parametrize("dump", sorted(RELEASES.glob("*.dump")), ids=lambda path: path.stem)
def test_every_release_s_dump_and_export_still_open(cairn, dump):
    export = dump.with_suffix(".jsonl").read_bytes()
    then = [json.loads(line) for line in export.splitlines()[1:-1]]
    restored = cairn.admin("restore", dump, "--yes")
    assert restored.returncode == 0, restored.stderr

    api = cairn.organization(ORGANIZATION)
    now = exported(api)
    assert [line for line in then if not any(line.items() <= again.items() for again in now)] == []
    assert api.found("VPN")

    elsewhere = cairn.organization("elsewhere")
    elsewhere.post("/imports", files={"file": ("export.jsonl", export)}).raise_for_status()
    eventually(elsewhere.has_caught_up)
    assert sorted(row["content"] for row in elsewhere.observations()) == sorted(
        row["content"] for row in api.observations()
    )


def test_an_upgrade_backs_up_first_and_a_newer_database_is_refused(cairn):
    with cairn.database() as database:
        # What the release before one more migration would have left.
        database.execute("DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'")
    cairn.stop()

    assert "before upgrading" in cairn.start()
    assert len(list((cairn.folder.path / "backups").glob("before-upgrade-*.dump"))) == 1
    with cairn.database() as database:
        database.execute("SELECT FROM django_session")
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('memory', '9999_later', now())")
    from_later = cairn.admin("backup").stdout.strip()
    assert "comes from a newer Cairn" in cairn.admin("restore", from_later, "--yes").stderr
    web = run_config("web", "--port", free_port(), env=cairn.env | cairn.folder.running_settings())
    cairn.stop()
    serve = run_config("serve", "--port", cairn.port, env=cairn.env)

    for refused in (web, serve):
        assert refused.returncode == 1
        assert "written by a newer Cairn (it has the migration memory.9999_later)" in refused.stderr
