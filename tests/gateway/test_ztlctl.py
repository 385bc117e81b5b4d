import asyncio
import hashlib
import json
import re

import pytest

from gateway.mcp.registry import LISTINGS

AT = "/mcp/ztlctl?project=shop"
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


class Vault:
    """`vault.start(topic=…)` gives the tool's `data`, or the code of its failure."""

    def __init__(self, caller):
        self.caller = caller

    def __getattr__(self, name):
        def call(**arguments):
            result = self.caller.tool(name, at=AT, **arguments)
            assert not result.is_error, result.text
            self.last = result.data
            return result.data["data"] if result.data["ok"] else result.data["error"]["code"]

        return call


@pytest.fixture
def vault(acme):
    return Vault(acme)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_every_tool_and_the_published_workflow_through_the_official_client(acme, mode):
    called = set()

    async def run():
        async with acme.mcp_client(AT, mode) as client:

            async def call(name, op=None, **arguments):
                result = await client.call_tool(name, arguments)
                envelope = json.loads(result.content[0].text)
                assert envelope == result.structured_content
                assert (envelope["ok"], envelope["op"]) == (True, op or name), envelope
                called.add(name)
                return envelope["data"]

            started = await call("start", "session_start", topic="Auth design")
            assert started == {
                "id": "LOG-0001",
                "topic": "Auth design",
                "path": "ops/logs/LOG-0001",
                "status": "active",
            }
            note = await call("create_note", title="Use JWT", tags=["auth/jwt"], body="Short-lived tokens.")
            source = await call("create_reference", title="RFC 7519", url="https://rfc.example.test/7519")
            task = await call("create_task", title="Rotate keys")
            await call("log_entry", message=f"Decided on {note['id']}", cost=30)
            assert TIME.fullmatch((await call("log_entry", message="JWT it is", pin=True))["timestamp"])
            assert await call("cost") == {"session_id": "LOG-0001", "total_cost": 30, "entry_count": 3}
            assert (await call("brief"))["vault_stats"] == {"note": 1, "reference": 1, "task": 1, "log": 1}
            assert (await call("context"))["pressure"] == "normal"
            assert (await call("close", "session_close", summary="Chose JWT"))["status"] == "closed"
            assert await call("status", "session_status") == {"session": None}

            recent = json.loads((await client.read_resource("ztlctl://sessions/recent")).contents[0].text)
            [session] = (await call("recall_temporal"))["sessions"]
            assert recent == {"sessions": [session], "count": 1}
            assert (session["log_entry_count"], session["status"]) == (4, "closed")
            [match] = (await call("recall_topic", query="jwt"))["sessions"]
            assert [entry["type"] for entry in match["matched_entries"]] == ["log_entry", "session_close"]
            assert match["note_ids"] == session["note_ids"] == [note["id"], source["id"], task["id"]]
            documents = [await call("get_document", "get", content_id=each) for each in match["note_ids"]]
            assert [(each["status"], each["session"]) for each in documents] == [
                (status, "LOG-0001") for status in ("draft", "captured", "inbox")
            ]
            await call("start", "session_start", topic="Auth, again")

            await call("create_note", title="Refresh tokens", tags=["auth/jwt"])
            await call("log_entry", message="Back to it", references=[note["id"]])
            assert (await call("recall_topology"))["pairs"] == [
                {
                    "session_a": "LOG-0001",
                    "session_b": "LOG-0002",
                    "shared_notes": [note["id"]],
                    "shared_tags": ["auth/jwt"],
                }
            ]
            await call("close", "session_close")
            assert await call("reopen", "session_reopen", session_id="LOG-0001") == {
                "id": "LOG-0001",
                "status": "active",
            }
            fetched = await call("get", content_id="LOG-0001")
            assert (fetched["type"], fetched["title"], fetched["body"]) == ("log", "Session: Auth design", "")
            assert (fetched["ended"], fetched["related"][0]["session_id"]) == (None, "LOG-0002")
            return [tool.name for tool in (await client.list_tools()).tools]

    assert sorted(asyncio.run(run())) == sorted(called) == sorted(LISTINGS["ztlctl"])


def test_failures_are_ordinary_results_with_the_contracts_codes(vault):
    assert {vault.log_entry(message="x"), vault.close(), vault.cost(), vault.context()} == {"NO_ACTIVE_SESSION"}
    assert (set(vault.last), set(vault.last["error"])) == (
        {"ok", "op", "data", "error"},
        {"code", "message", "detail", "recovery"},
    )
    assert vault.brief() == {"session": None, "vault_stats": {}, "recent_decisions": [], "work_queue_count": 0}
    vault.create_log(topic="First")
    assert "warnings" not in vault.last
    vault.session_close()
    vault.start(topic="Second")
    for refused in (lambda: vault.start(topic="Third"), lambda: vault.reopen(session_id="LOG-0001")):
        assert (refused(), vault.last["data"]) == ("ACTIVE_SESSION_EXISTS", {"active_session_id": "LOG-0002"})
    assert vault.reopen(session_id="LOG-0002") == "ALREADY_OPEN"
    assert {vault.reopen(session_id="LOG-0009"), vault.get(content_id="ZTL-0042")} == {"NOT_FOUND"}
    assert vault.recall_topic(query="  ") == "EMPTY_QUERY"
    vault.create_note(title="Use JWT")
    assert vault.create_note(title=" use  jwt!") == "ID_COLLISION"
    assert {
        vault.create_note(title=" "),
        vault.create_task(title="x", priority="urgent"),
        vault.recall_temporal(from_date="last week"),
        vault.recall_topology(limit=0),
    } == {"VALIDATION_FAILED"}


def test_one_session_for_each_key_and_others_do_not_count(acme, vault):
    acme.tool("session_start", project="shop", topic="Opened another way")
    assert vault.status() == {"session": None}
    assert vault.get(content_id=vault.create_note(title="Unattached")["id"])["session"] is None
    theirs = Vault(acme.member())
    assert [vault.start(topic="Mine")["id"], theirs.start(topic="Theirs")["id"]] == ["LOG-0002", "LOG-0003"]
    assert vault.session_close()["session_id"] == "LOG-0002"

    theirs.close()
    theirs.reopen(session_id="LOG-0002")
    assert (theirs.log_entry(message="Taken over")["session_id"], vault.status()["session"]) == ("LOG-0002", None)


def test_items_get_ztlctls_ids_paths_statuses_and_links(acme, vault):
    old = vault.create_note(title="Use Sessions!", subtype="decision", topic="auth", aliases=["cookies"], tags=["auth"])
    assert old["id"] == "ztl_" + hashlib.sha256(b"use sessions").hexdigest()[:8]
    assert (old["path"], "domain/scope" in vault.last["warnings"][0]) == (f"notes/auth/{old['id']}.md", True)
    assert [vault.create_task(title="Same")["path"] for _ in range(2)] == [f"ops/tasks/TASK-000{n}.md" for n in (1, 2)]
    source = vault.create_reference(title="The RFC", summary="Defines claims.")["id"]
    links = {"supersedes": old["id"], "relates": ["TASK-0001", "ztl_00000000"]}
    new = vault.create_note(title="Use JWT", body="See [[the rfc]], not [[cookies|those]].", links=links)["id"]
    assert "ztl_00000000" in vault.last["warnings"][0]

    assert (vault.get(content_id=new)["status"], vault.last["data"]["links_out"]) == (
        "connected",
        [
            {"id": old["id"], "edge_type": "supersedes"},
            {"id": "TASK-0001", "edge_type": "relates"},
            {"id": source, "edge_type": "relates"},
            {"id": old["id"], "edge_type": "relates"},
        ],
    )
    assert vault.get(content_id=old["id"])["status"] == "superseded"
    assert vault.get(content_id=source)["links_in"] == [{"id": new, "edge_type": "relates"}]
    assert acme.found("claims") == [vault.last["data"]["memory_id"]]

    acme.delete(f"/observations/{vault.get(content_id=new)['memory_id']}")
    assert vault.get(content_id=source)["links_in"] == []
    assert vault.create_note(title="Use JWT", body="Written anew.")["id"] == new
    assert [vault.get(content_id=new)[name] for name in ("body", "links_out")] == ["Written anew.", []]


def test_context_fills_its_layers_in_order_within_the_budget(acme, vault):
    far = vault.create_reference(title="Payment provider manual")["id"]
    near = vault.create_note(title="Coupon rounding", body="Round each coupon down.", links={"relates": [far]})["id"]
    other = acme.save("The office plants need water.")["id"]
    decision = acme.save("We ship on Fridays.", type="decision")["id"]
    for priority in ("low", "high"):
        vault.create_task(title=f"Of {priority} priority", priority=priority)
    vault.start(topic="coupon rounding")
    vault.log_entry(message="Never round up", pin=True, references=[near])
    vault.log_entry(message="Before", cost=70)
    vault.log_entry(message="So far", subtype="checkpoint")
    vault.log_entry(message="After", detail="More")

    full = vault.context()
    layers = full["layers"]
    ids = {name: [row["id"] for row in rows] for name, rows in layers.items() if isinstance(rows, list)}
    assert [entry["summary"] for entry in layers["log_entries"]] == ["Never round up", "So far", "After"]
    assert (layers["log_entries"][0]["references"], layers["log_entries"][2]["detail"]) == ([near], "More")
    assert (ids["recent_decisions"], ids["work_queue"]) == ([str(decision)], ["TASK-0002", "TASK-0001"])
    assert (ids["topic_content"], ids["graph_adjacent"], ids["background"]) == ([near], [far], [str(other)])
    assert full["remaining"] == 8000 - full["total_tokens"]
    assert len(vault.context(ignore_checkpoints=True)["layers"]["log_entries"]) == 5
    assert vault.context(budget=full["total_tokens"])["pressure"] == "caution"

    tight = vault.context(budget=10)
    assert (tight["pressure"], tight["layers"]["topic_content"], tight["layers"]["background"]) == ("exceeded", [], [])
    assert [entry["summary"] for entry in tight["layers"]["log_entries"]] == ["Never round up"]
    assert [vault.cost(report=50)[name] for name in ("budget", "remaining", "over_budget")] == [50, -20, True]
