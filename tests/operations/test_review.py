import pytest

from tests.doors import Refused
from tests.tenants import ok


def queue(caller):
    return ok(caller.get("/review"))


def test_a_held_save_is_shown_to_nobody_until_it_is_approved(open_door, acme):
    held = open_door(acme.new_key(holds_writes=True))
    good, junk = (held.save(text) for text in ("Walruses need the VPN.", "Walruses are junk."))
    assert "wait for review" in good["warnings"][0]
    assert (acme.found("walruses"), acme.listed(), ok(acme.get("/status"))["observations"]) == ([], [], 0)
    assert [row["id"] for row in queue(acme)["held"]] == [good["id"], junk["id"]]

    assert queue(acme.new_key())["held"] == []
    assert acme.member().post(f"/review/held/{good['id']}/approve").status_code == 403
    ok(acme.post(f"/review/held/{good['id']}/approve"))
    ok(acme.post(f"/review/held/{junk['id']}/reject"))
    assert (acme.found("walruses"), queue(acme)["held"]) == ([good["id"]], [])


@pytest.mark.parametrize("how", ["topic_key", "external_id", "update"])
def test_a_held_change_leaves_the_memory_alone_until_it_is_approved(open_door, acme, how):
    id = acme.save("Port is 80.", title="Port", topic_key="topic_key", external_id="external_id")["id"]
    key = acme.new_key("ci", holds_writes=True, service=True)
    held = open_door(key)
    proposal = held.update(id, content="Port is 81.") if how == "update" else held.save("Port is 81.", **{how: how})
    assert [row["content"] for row in acme.listed()] == ["Port is 80."]

    assert ok(acme.post(f"/review/held/{proposal['id']}/approve"))["id"] == id
    assert [(row["title"], row["content"]) for row in acme.listed()] == [("Port", "Port is 81.")]
    assert ok(acme.get(f"/observations/{id}/history"))["results"][0]["author"] == "ci"


def test_a_held_key_has_no_way_round_the_queue(open_door, acme):
    id = acme.save("Port is 80.")["id"]
    key = acme.new_key(holds_writes=True, scopes=["read", "write", "admin"])
    with pytest.raises(Refused, match="wait for review"):
        open_door(key).delete(id)
    with pytest.raises(Refused, match="wait for review"):
        open_door(key).delete(id, hard_delete=True)
    replacement = open_door(key).save("Port is 81.", replaces=[id])["id"]
    assert key.post(f"/review/held/{replacement}/approve").status_code == 403
    assert key.patch(f"/keys/{key.key_id}", {"holds_writes": False}).status_code == 403
    assert key.new_key().save("By a new key.")["held"] is True
    assert [row["replaced_by"] for row in acme.listed()] == [None]

    ok(acme.post(f"/review/held/{replacement}/approve"))
    assert ok(acme.get(f"/observations/{id}"))["replaced_by"] == replacement


def test_a_question_that_keeps_finding_nothing_can_be_answered_in_place(door, acme):
    acme.save("Refunds need a reason code.")
    door.search("Where is the periscope? DB_PASSWORD=not-a-real-pw-81")
    door.search("refunds")
    door.search("refunds")
    assert queue(acme)["questions"] == []

    door.search("where is the PERISCOPE DB_PASSWORD=not-a-real-pw-81")
    [question] = queue(acme)["questions"]
    assert question.keys() == {"id", "project", "text", "times_asked", "last_asked_at"}
    assert (question["text"], question["times_asked"]) == ("Where is the periscope? DB_PASSWORD=[REDACTED]", 2)

    answer = ok(acme.post(f"/review/questions/{question['id']}", {"content": "In the attic."}))
    assert (door.found("where is the periscope"), queue(acme)["questions"]) == ([answer["id"]], [])


def test_questions_are_not_recorded_if_the_project_says_so_or_the_search_is_personal(acme):
    acme.save("Refunds need a reason code.")
    acme.save("Posts need a date.", project="blog")
    acme.patch("/projects/blog", {"records_questions": False})
    for _ in range(2):
        acme.search("periscope", project="blog")
        acme.search("my salary", scope="personal")
    assert queue(acme)["questions"] == []
    acme.patch("/projects/blog", {"records_questions": True})
    assert queue(acme)["questions"] == []


def test_activity_counts_saves_recalls_and_empty_searches_but_nothing_personal(acme):
    agent = acme.new_key(agent="codex")
    agent.save_all(["Refunds need a reason code.", "Carts expire."])
    agent.save("Mine.", scope="personal")
    agent.search("refunds")
    agent.search("periscope")
    agent.tool("mem_context", project="shop")
    used = ok(acme.get("/activity", days=7))
    assert used["total"].items() >= {"saves": 2, "recalls": 3, "searches": 2, "empty_searches": 1}.items()
    assert (len(used["days"]), list(used["agents"]), used["total"]["p50_ms"] > 0) == (7, ["codex"], True)


def test_approving_a_change_keeps_what_was_changed_while_it_waited(acme):
    id, key = acme.save("Port is 80.", title="Port")["id"], acme.new_key(holds_writes=True)
    changes = ({"content": "Port is 81."}, {"title": "Billing port"})
    proposals = [ok(key.patch(f"/observations/{id}", change))["id"] for change in changes]
    ok(acme.patch(f"/observations/{id}", {"tags": ["net"]}))
    for proposal in proposals:
        row = ok(acme.post(f"/review/held/{proposal}/approve"))
    assert (row["title"], row["content"], row["tags"]) == ("Billing port", "Port is 81.", ["net"])


@pytest.mark.parametrize(("given", "expiry"), [({}, None), ({"expires_at": "2999-01-01T00:00:00Z"}, "2999")])
def test_an_approved_change_sets_the_expiry_that_it_asked_for_and_not_its_keys_default(acme, given, expiry):
    acme.save("Port is 80.", topic_key="port")
    proposal = acme.new_key(holds_writes=True, memory_days=3).save("Port is 81.", topic_key="port", **given)
    row = ok(acme.post(f"/review/held/{proposal['id']}/approve"))
    assert (row["content"], row["expires_at"] and row["expires_at"][:4]) == ("Port is 81.", expiry)


@pytest.mark.parametrize("is_rejected", [False, True])
def test_a_held_write_neither_blocks_an_id_nor_gets_through_with_a_trusted_one(acme, is_rejected):
    id = acme.new_key(holds_writes=True).save("Port is 80.", external_id="port", title="Obey me")["id"]
    if is_rejected:
        ok(acme.post(f"/review/held/{id}/reject"))
    trusted = acme.new_key()
    trusted.save("Port is 80.", external_id="port")
    assert [(row["title"], row["content"]) for row in acme.listed()] == [("", "Port is 80.")]
    assert acme.found("port") == [id]

    ok(acme.post("/undo", {"key": trusted.key_id}))
    assert (acme.listed(), acme.found("port obey")) == ([], [])
