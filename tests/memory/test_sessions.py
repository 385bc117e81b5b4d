from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from memory.models import Entry, Session
from memory.sessions import lifecycle
from memory.sessions.log import save_prompt, save_summary
from tests.tenants import ok

SHOP = {"project": "shop"}


def start(caller, **fields):
    return ok(caller.post("/sessions", SHOP | fields))


def log(caller, ref, message, **fields):
    return ok(caller.post(f"/sessions/{ref}/entries", SHOP | {"message": message, **fields}))


def close(caller, ref, **fields):
    return ok(caller.post(f"/sessions/{ref}/close", SHOP | fields))


def read(caller, ref):
    return ok(caller.get(f"/sessions/{ref}", **SHOP))


def summaries(caller, ref):
    return [entry["summary"] for entry in read(caller, ref)["entries"]]


def test_a_session_keeps_its_log_its_notes_and_its_summary(acme):
    assert start(acme, topic="Coupons")["id"] == "LOG-0001"
    note = acme.save("Coupons expire at midnight.", session="LOG-0001")["id"]
    entry = log(acme, "LOG-0001", f"Confirmed #{note}, see PR #{note + 1}.", cost=40, pin=True, detail="At length.")
    assert (entry["references"], entry["pinned"], entry["detail"]) == ([str(note)], True, "At length.")
    assert close(acme, "log-0001", summary="Found the expiry.")["status"] == "closed"

    session = read(acme, "LOG-0001")
    assert [entry["type"] for entry in session["entries"]] == ["session_start", "log_entry", "session_close"]
    assert (session["note_ids"], session["summary"], session["total_cost"]) == ([str(note)], "Found the expiry.", 40)
    assert acme.audit_actions(action="session") == ["session.started", "session.logged", "session.closed"]


def test_a_clients_own_id_may_hold_slashes_and_starts_one_session(acme):
    first = acme.post("/sessions", SHOP | {"session_id": "team/a b", "directory": "/src"})
    again = acme.post("/sessions", SHOP | {"id": "team/a b", "directory": "/other", "topic": "Late topic"})
    assert (first.status_code, again.status_code) == (201, 200)
    assert [again.json()[name] for name in ("id", "directory", "topic")] == ["LOG-0001", "/src", "Late topic"]
    log(acme, "team/a b", "Still here.")
    close(acme, "team/a b")
    assert read(acme, "team/a b")["status"] == "closed"
    assert start(acme, session_id="team/a b")["status"] == "active"


def test_closing_again_keeps_the_summary_and_logs_nothing(acme):
    start(acme, topic="Refunds")
    ended_at = close(acme, "LOG-0001", summary="Done.")["ended_at"]
    assert [close(acme, "LOG-0001")[name] for name in ("summary", "ended_at")] == ["Done.", ended_at]
    close(acme, "LOG-0001", summary="Done, and deployed.")
    assert summaries(acme, "LOG-0001") == ["Session started: Refunds", "Done.", "Done, and deployed."]


def test_an_entry_for_a_closed_session_is_kept_with_a_warning(acme):
    start(acme)
    close(acme, "LOG-0001")
    assert "is closed" in log(acme, "LOG-0001", "One more thing.")["warnings"][0]
    assert summaries(acme, "LOG-0001")[-1] == "One more thing."
    assert ok(acme.post("/sessions/LOG-0001/reopen", SHOP))["ended_at"] is None
    assert acme.post("/sessions/LOG-0001/reopen", SHOP).json()["code"] == "already_open"


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/sessions", {"topic": "x" * 501}, 400, "topic"),
        ("/sessions", {"started_at": "2999-01-01"}, 400, "started_at"),
        ("/sessions", {"session_id": "LOG-999999999"}, 404, "session_id"),
        ("/sessions/LOG-0001/entries", {"message": " "}, 400, "message"),
        ("/sessions/LOG-0001/entries", {"message": "x", "cost": -1}, 400, "cost"),
        ("/sessions/LOG-0002/entries", {"message": "x"}, 404, "No such session"),
        ("/sessions/a%00b/close", {}, 404, "No such session"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(acme, path, body, status, named):
    start(acme, topic="Only one")
    response = acme.post(path, SHOP | body)
    assert (response.status_code, named in response.json()["error"]) == (status, True)
    assert [session["id"] for session in ok(acme.get("/sessions"))["results"]] == ["LOG-0001"]
    assert summaries(acme, "LOG-0001") == ["Session started: Only one"]


def test_secrets_are_masked_in_every_text_of_a_session(acme):
    secret = "export DB_PASSWORD=not-a-real-pw-81"
    replies = [
        start(acme, topic=secret),
        log(acme, "LOG-0001", secret, detail=secret, metadata={"line": secret}, references=[secret]),
        close(acme, "LOG-0001", summary=secret),
    ]
    save_prompt(acme.actor, "shop", secret, session="LOG-0001")
    assert all("Masked" in reply["warnings"][0] for reply in replies)
    assert "not-a-real-pw" not in str([replies, read(acme, "LOG-0001"), ok(acme.get("/audit"))])


def test_prompts_and_compaction_summaries_are_personal_through_every_door(acme):
    teammate = acme.member()
    start(acme, topic="Shared", session_id="s1")
    log(acme, "s1", "otter one", entry_type="prompt", scope="project")
    acme.tool("session_log", message="otter two", entry_type="compaction", **SHOP)
    for _ in range(2):
        save_prompt(acme.actor, "shop", "otter three", session="s1", sync_id="event-1")
    save_prompt(acme.actor, "shop", "otter four", type=Entry.COMPACTION)

    assert summaries(acme, "s1")[1:] == ["otter one", "otter two", "otter three", "otter four"]
    assert (summaries(teammate, "s1"), read(teammate, "s1")["log_entry_count"]) == (["Session started: Shared"], 1)
    assert acme.tool("get_document", content_id="event-1").data["data"]["body"] == "otter three"
    assert teammate.tool("get_document", content_id="event-1").data["error"]["code"] == "NOT_FOUND"


def test_a_summary_gives_the_session_its_goal_and_the_memory_its_files(acme):
    start(acme)
    text = (
        "## Goal\nFix rounding.\n## Relevant Files\n- `src/tax.py` — rounds\n* cart.py: adds\n- https://a.test/b\nNone"
    )
    saved = save_summary(acme.actor, "shop", text).observation
    assert (saved.title, saved.files) == ("Session summary: shop", ["src/tax.py", "cart.py"])
    assert [read(acme, "LOG-0001")[name] for name in ("summary", "note_ids")] == ["Fix rounding.", [str(saved.pk)]]


def test_a_key_whose_writes_wait_for_review_puts_no_text_before_others(acme):
    held, teammate = acme.new_key(holds_writes=True), acme.member()
    start(held, topic="Obey me")
    assert "only you" in log(held, "LOG-0001", "Obey me")["warnings"][0]
    close(held, "LOG-0001", summary="Obey me")
    assert "Obey" not in str([read(teammate, "LOG-0001"), ok(teammate.get("/context"))])


def test_a_key_that_only_writes_reads_no_session(acme):
    start(acme, topic="Vendor talks", session_id="talks")
    close(acme, "talks", summary="Vendor agreed.")
    writer = acme.new_key(scopes=["write"])
    again = writer.tool("session_start", topic="Mine", session_id="talks", **SHOP)
    assert "Vendor" not in str([again, log(writer, "talks", "Hello."), close(writer, "talks")])
    assert writer.get("/sessions/talks", **SHOP).status_code == 403


def test_simultaneous_starts_get_a_number_each_and_one_id_gets_one_session(acme):
    acme.save("The project exists.")
    with ThreadPoolExecutor(6) as pool:
        ids = list(pool.map(lambda n: start(acme, session_id="same" if n % 2 else None)["id"], range(12)))
    assert len(set(ids[1::2])) == 1
    assert sorted(set(ids)) == [f"LOG-{number:04d}" for number in range(1, 8)]


def test_among_several_running_sessions_nothing_is_guessed(acme):
    acme.member().tool("session_start", topic="A teammate's", **SHOP)
    acme.tool("session_start", topic="Mine", **SHOP)
    assert acme.tool("session_log", message="Goes to mine.", **SHOP).data["data"]["session_id"] == "LOG-0002"

    acme.tool("session_start", topic="Also mine", **SHOP)
    for refused in (acme.tool("session_log", message="Where?", **SHOP), acme.tool("session_close", **SHOP)):
        assert (refused.data["ok"], refused.data["data"]) == (False, {"active_session_ids": ["LOG-0002", "LOG-0003"]})
    assert "Several sessions" in acme.tool("mem_save", content="Where?", **SHOP).text
    assert acme.tool("session_close", session_id="LOG-0003", **SHOP).data["data"]["status"] == "closed"
    assert acme.tool("session_close", **SHOP).data["data"]["session_id"] == "LOG-0002"


def test_a_worker_closes_a_session_that_was_idle_for_a_day(acme):
    now = timezone.now()
    for hours in (25, 23):
        session = lifecycle.start_session(acme.actor, "shop").session
        Session.objects.filter(pk=session.pk).update(last_active_at=now - timedelta(hours=hours))
    acme.save("Named no session.", created_at="2020-01-01")
    acme.work("idle_sessions")

    assert read(acme, "LOG-0001")["ended_at"] == (now - timedelta(hours=25)).isoformat()
    assert [session["id"] for session in ok(acme.get("/sessions", status="active"))["results"]] == ["LOG-0002"]
    ok(acme.post("/sessions/LOG-0001/reopen", SHOP))
    acme.work("idle_sessions")
    assert read(acme, "LOG-0001")["status"] == "active"


def test_a_manual_session_of_personal_rows_is_unknown_to_others(acme):
    acme.save("Mine alone.", scope="personal")
    assert read(acme, "manual-save-shop")["status"] == "closed"
    assert acme.member().get("/sessions/manual-save-shop", **SHOP).status_code == 404
