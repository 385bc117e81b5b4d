import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from recall.sessions import history
from tests.doors import Refused
from tests.tenants import ok


def session_with(caller, *messages, **fields):
    ref = ok(caller.post("/sessions", {"project": "shop", **fields}))["id"]
    for message in messages:
        ok(caller.post(f"/sessions/{ref}/entries", {"project": "shop", "message": message}))
    return ref


def ids(reply):
    return [session["session_id"] for session in reply["sessions"]]


def test_f11_a_date_as_upper_bound_means_that_whole_day(acme, door):
    for at in ("2026-05-14T00:00:00Z", "2026-05-14T23:59:30Z", "2026-05-15T00:00:00Z", "2026-05-13T23:59:59Z"):
        session_with(acme, started_at=at)
    day = door.recall("temporal", from_date="2026-05-14", to_date="2026-05-14")
    assert [session["started"] for session in day["sessions"]] == ["2026-05-14T23:59:30", "2026-05-14T00:00:00"]
    assert ids(door.recall("temporal", from_date="2026-05-15")) == ["LOG-0003"]
    assert door.recall("temporal", to_date="2026-05-01")["result_state"] == "empty"
    assert "after" in door.recall("temporal", from_date="2026-05-15", to_date="2026-05-14")["warnings"][0]
    with pytest.raises(Refused, match="to_date"):
        door.recall("temporal", to_date="2026-02-30")


def test_a_topic_is_a_literal_substring_in_any_case(acme, door):
    wanted = {
        "100%": "Coverage is 100% now",
        "a_b": "Renamed a_b",
        "C:\\TMP\\": "Cleared c:\\tmp\\x",
        "ПРИВЕТ": "Сказал привет",
        "οδος": "ΟΔΟΣΤΡΩΜΑ",
        "STRASSE": "Die Straße",
        "CAFÉ": "cafe\u0301 opened",
        "缓存": "清空缓存了",
        "'; --": "Escaped '; -- at last",
    }
    session_with(acme, *wanted.values())
    session_with(acme, "Coverage is 1000 now", "Renamed axb", "cafe opened")
    for query, message in wanted.items():
        [session] = door.recall("topic", query=f" {query} ")["sessions"]
        assert [entry["summary"] for entry in session["matched_entries"]] == [message]
    assert ids(door.recall("topic", query="OPENED")) == ["LOG-0002", "LOG-0001"]
    assert door.recall("topic", query="now coverage")["count"] == 0


def test_topic_recall_can_use_its_trigram_index(acme):
    session_with(acme, "Rotated the keys")
    actor = acme.actor
    with CaptureQueriesContext(connection) as queries:
        history.recall_topic(actor, list(actor.projects), "ROTATED")
    condition = queries[0]["sql"].partition("FROM memory_entry e WHERE")[2].partition("GROUP BY")[0]
    with connection.cursor() as cursor:
        cursor.execute("SET enable_seqscan = off")
        cursor.execute(f"EXPLAIN SELECT FROM memory_entry e WHERE {condition[condition.index('(CASE') :]}")
        plan = str(cursor.fetchall())
        cursor.execute("RESET enable_seqscan")
    assert "entry_trigrams" in plan


def test_f14_personal_rows_show_to_no_teammate_as_an_id_a_tag_or_a_count(acme, open_door):
    for ref in ("one", "two"):
        mine = acme.save(f"My scratch database is otter {ref}.", scope="personal", session=ref, tags=["otter"])["id"]
        ok(acme.post(f"/sessions/{ref}/entries", {"project": "shop", "message": "otter", "entry_type": "prompt"}))
    theirs, own = open_door(acme.member()), open_door(acme)

    assert [(each["note_ids"], each["log_entry_count"]) for each in theirs.recall("temporal")["sessions"]] == [
        ([], 0)
    ] * 2
    assert theirs.recall("topic", query="otter")["count"] == 0
    assert theirs.recall("topology")["pairs"] == own.recall("topology")["pairs"] == []
    assert own.recall("topic", query="otter")["sessions"][0]["note_ids"] == [str(mine)]
    with pytest.raises(Refused):
        theirs.read(mine)


def test_f15_recall_stops_at_the_organisation_and_at_a_keys_projects(acme, globex, open_door):
    for ref in ("one", "two"):
        acme.save(f"Vendor code {ref} is heron-55.", session=ref, tags=["heron-55"])
        ok(acme.post(f"/sessions/{ref}/entries", {"project": "shop", "message": "heron-55"}))
    globex.save("Another shop.")
    questions = {"temporal": {}, "topic": {"query": "heron"}, "topology": {}}

    def counts(caller):
        return [open_door(caller).recall(kind, **arguments)["count"] for kind, arguments in questions.items()]

    assert counts(acme) == [2, 2, 1]
    assert counts(globex) == counts(acme.new_key(projects=["blog"])) == [0, 0, 0]


def test_f21_a_deleted_memory_leaves_recall_at_once_and_stays_out(acme, door):
    gone = door.save("Staging runs on the walrus cluster.", session="one", tags=["walrus"])["id"]
    door.save("The cluster has six nodes.", session="two", tags=["walrus"])
    for ref in ("one", "two"):
        ok(acme.post(f"/sessions/{ref}/entries", {"project": "shop", "message": "Read it", "references": [gone]}))
    acme.work("overlaps")
    assert door.recall("topology")["pairs"][0]["shared_notes"] == [str(gone)]

    door.delete(gone)
    for _ in range(2):
        assert door.recall("topology")["pairs"] == []
        assert door.recall("temporal")["sessions"][1]["note_ids"] == []
        assert door.recall("topic", query="read")["sessions"][1]["note_ids"] == []
        acme.work("overlaps")


def test_an_unknown_project_is_told_from_an_empty_one(acme, door):
    acme.save("Named no session.")
    assert door.recall("temporal")["result_state"] == "empty"
    unknown = door.recall("topology", project="shop-app")
    assert (unknown["result_state"], unknown["project_suggestions"]) == ("degraded", ["shop"])


def test_a_long_history_comes_over_mcp_a_part_at_a_time_and_over_rest_whole(acme):
    acme.save_all([{"content": f"Day {n}.", "session": f"s{n}", "created_at": "2026-01-01"} for n in range(200)])
    whole = ok(acme.get("/recall/temporal", project="shop"))
    assert (whole["count"], whole["warnings"]) == (200, [])

    parts, cursor = [], None
    while cursor or not parts:
        reply = acme.tool("recall_temporal", project="shop", cursor=cursor)
        data, cursor = reply.data["data"], reply.data["data"]["next"]
        assert (len(reply.text) < 14_000, data["total"], "warnings" in reply.data) == (True, 200, bool(cursor))
        parts += data["sessions"]
    assert parts == whole["sessions"]
    assert acme.tool("recall_temporal", project="shop", cursor="junk").data["error"]["code"] == "VALIDATION_FAILED"


def test_one_huge_session_does_not_crowd_out_the_others(acme):
    session_with(acme, "pricing, briefly")
    session_with(acme, *[f"{'x' * 50_000} pricing {'y' * 40_000}"] * 12)
    reply = acme.tool("recall_topic", project="shop", query="pricing")
    huge, small = reply.data["data"]["sessions"]
    assert len(reply.text) < 14_000
    assert all("pricing" in entry["summary"] for entry in [*huge["matched_entries"], *small["matched_entries"]])
    assert "newest 10 of its 12 matches" in reply.data["warnings"][0]

    first = ok(acme.get("/recall/topic", project="shop", query="pricing", limit=1))
    assert (len(first["sessions"][0]["matched_entries"]), first["total"]) == (12, 2)
    assert ids(ok(acme.get("/recall/topic", project="shop", query="pricing", cursor=first["next"]))) == ["LOG-0001"]


def test_the_resource_spans_projects_on_a_connection_without_one(acme):
    for project in ("shop", "blog"):
        acme.save("Anything.", project=project, session="one")
    [content] = ok(acme.rpc("resources/read", {"uri": "cairn://sessions/recent"}))["result"]["contents"]
    assert [session["project"] for session in json.loads(content["text"])["sessions"]] == ["blog", "shop"]
