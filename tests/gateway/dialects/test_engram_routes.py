import re

import pytest

from tests.tenants import Caller, ok

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
AT = "/compat/engram"


def answer(response):
    return response.status_code, response.json()


def save(caller, **fields):
    return ok(caller.post(f"{AT}/observations", {"session_id": "s1", "project": "shop", "title": "T"} | fields))["id"]


def test_a_session_as_the_hooks_drive_it(acme):
    health = ok(Caller(acme.url, None).get(f"{AT}/health"))
    assert (health["status"], health["service"], "version" in health) == ("ok", "engram", True)
    assert ok(acme.get(f"{AT}/context", project="shop")) == {"context": ""}
    for directory in ("", "/srv/shop", "/elsewhere"):
        started = acme.post(f"{AT}/sessions", {"id": "a/b", "project": "Shop", "directory": directory})
        assert answer(started) == (201, {"id": "a/b", "status": "created"})
    session = ok(acme.get(f"{AT}/sessions/a/b"))
    assert re.fullmatch(TIME, session.pop("started_at"))
    assert session == {"id": "a/b", "project": "shop", "directory": "/srv/shop"}

    prompt = acme.post(f"{AT}/prompts", {"session_id": "a/b", "content": "Fix <private>my\ncart</private> now"})
    assert (prompt.status_code, prompt.json()["status"]) == (201, "saved")
    assert answer(acme.post(f"{AT}/sessions/a/b/end", {"summary": "Fixed."})) == (
        200,
        {"id": "a/b", "status": "completed"},
    )
    passive = {"session_id": "a/b", "content": "### Learnings\n- Totals are rounded only once.", "added_later": 1}
    assert ok(acme.post(f"{AT}/observations/passive", passive)) == {"extracted": 1, "saved": 1, "duplicates": 0}
    ok(acme.post(f"{AT}/sessions/a/b/end", {}))
    save(acme, session_id="a/b", title="Mine", content="y" * 301, scope="PERSONAL", type="note")

    assert ok(acme.get(f"{AT}/sessions/a/b")).keys() >= {"ended_at", "summary"}
    assert re.sub(TIME, "T", ok(acme.get(f"{AT}/context", project="shop"))["context"]).splitlines() == [
        "## Memory from Previous Sessions",
        "",
        "### Recent Sessions",
        "- **shop** (T): Fixed. [2 observations]",
        "",
        "### Recent User Prompts",
        "- T: Fix [REDACTED] now",
        "",
        "### Recent Observations",
        f"- [note] **Mine**: {'y' * 300}...",
        "- [passive] **Totals are rounded only once.**: Totals are rounded only once.",
    ]
    theirs = ok(acme.member().get(f"{AT}/context", project="shop"))["context"]
    assert ("Totals" in theirs, "Mine" in theirs, "Prompts" in theirs) == (True, False, False)
    recent = ok(acme.get(f"{AT}/observations", project="shop", limit=1, sort="created_at:desc"))
    assert [row["title"] for row in recent] == ["Mine"]
    assert [row["type"] for row in ok(acme.get(f"{AT}/observations/recent", scope="project"))] == ["passive"]


def test_an_observation_is_saved_read_changed_and_deleted(acme):
    body = {"session_id": "s1", "project": "shop", "title": "Port", "content": "8075", "tool_name": "bash"}
    status, saved = answer(acme.post(f"{AT}/observations", body))
    id = saved["id"]
    assert (status, saved) == (201, {"id": id, "status": "saved"})

    record = ok(acme.get(f"{AT}/observations/{id}"))
    assert re.fullmatch("obs-[0-9a-f]{16}", record.pop("sync_id"))
    assert re.fullmatch(f"{TIME} {TIME}", f"{record.pop('created_at')} {record.pop('updated_at')}")
    assert record == body | {"id": id, "type": "manual", "scope": "project", "revision_count": 1, "duplicate_count": 1}
    changed = ok(acme.patch(f"{AT}/observations/{id}", {"topic_key": "Config/DB Port"}))
    assert (changed["topic_key"], changed["revision_count"]) == ("config/db-port", 2)

    teammate = acme.member()
    assert teammate.delete(f"{AT}/observations/{id}", hard="true").status_code == 403
    assert ok(teammate.delete(f"{AT}/observations/{id}")) == {"id": id, "status": "deleted", "hard_delete": False}
    assert acme.get(f"{AT}/observations/{id}").status_code == 404
    assert ok(acme.delete(f"{AT}/observations/{id}", hard="true"))["hard_delete"] is True


def test_search_ranks_as_engram_does_with_the_topic_key_first(acme):
    about = save(acme, title="config/db-port", content="Which config/db-port to use for the db port.", type="note")
    keyed = save(acme, content="5433", topic_key="config/db-port")
    acme.save_all([f"Port number {n}." for n in range(25)])

    rows = ok(acme.get(f"{AT}/search", q="config/db-port", limit=500))

    assert [row["id"] for row in rows[:2]] == [keyed, about]
    ranks = [row["rank"] for row in rows]
    assert (ranks[0], ranks == sorted(ranks), ranks[-1] < 0) == (-1000, True, True)
    assert len(ok(acme.get(f"{AT}/search", q="port", limit=500))) == 20
    assert [row["id"] for row in ok(acme.get(f"{AT}/search", q="config/db-port", type="note"))] == [about]
    assert ok(acme.get(f"{AT}/search", q='port "', project="nowhere")) == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "/sessions", {"id": "s1"}, 400, "project"),
        ("POST", "/observations", {"project": "shop", "title": "T", "content": "C"}, 400, "session_id"),
        ("POST", "/observations", {"project": "shop", "session_id": "s1", "content": "C"}, 400, "title"),
        ("POST", "/observations/passive", {"content": "C"}, 400, "session_id"),
        ("POST", "/prompts", {"session_id": "s1", "project": "shop"}, 400, "content"),
        ("POST", "/projects/migrate", {"old_project": "a"}, 400, "new_project"),
        ("GET", "/search", None, 400, "q"),
        ("GET", "/observations/seven", None, 400, "id"),
        ("PATCH", "/observations/0", {}, 400, "one field"),
        ("GET", "/observations/0", None, 404, "observation"),
        ("GET", "/sessions/never", None, 404, "session"),
    ],
)
def test_an_error_is_one_sentence_that_names_the_cause(acme, method, path, body, status, cause):
    response = acme.request(method, AT + path, body)
    assert (response.status_code, list(response.json())) == (status, ["error"])
    assert cause in response.json()["error"]
    assert ok(acme.get("/projects"))["results"] == []


def test_a_hook_cannot_rename_everybodys_project(acme):
    acme.save("It stays here.")
    assert ok(acme.post(f"{AT}/projects/migrate", {"old_project": "shop", "new_project": "x"}))["status"] == "skipped"
    assert [row["project"] for row in acme.listed("*")] == ["shop"]
