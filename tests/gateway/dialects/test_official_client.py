"""Every tool of the two contracts, through the official MCP client at the contract's own URL, in both protocols."""

import asyncio
import json
import re

import pytest

from gateway.mcp.registry import LISTINGS
from tests.tenants import ok

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
BOTH_PROTOCOLS = pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])


def tell_story(caller, listing, mode, version, story):
    """Fails unless the story calls every tool that the URL lists."""
    called = set()

    async def run():
        async with caller.mcp_client(f"/mcp/{listing}?project=shop", mode) as client:
            assert client.protocol_version == version

            async def call(name, /, fails=False, **arguments):
                called.add(name)
                result = await client.call_tool(name, arguments)
                assert bool(result.is_error) == fails, result.content[0].text
                return result.content[0].text, result.structured_content

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            await story(call)
            return tools

    tools = asyncio.run(run())
    assert called == set(tools) == set(LISTINGS[listing])
    return tools


async def engram_story(call):
    async def text_of(name, /, **arguments):
        text, structured = await call(name, **arguments)
        assert structured["result"] == text
        assert "project" in structured
        return text

    async def json_of(name, /, **arguments):
        return json.loads(await text_of(name, **arguments))

    assert (await call("mem_context"))[0] == "No previous session memories found."
    assert (await text_of("mem_stats")).endswith("- Projects: none yet")
    assert await text_of("mem_session_start", id="s/1", directory="/srv") == 'Session "s/1" started for project "shop"'
    assert await text_of("mem_save_prompt", content="x" * 81, session_id="s/1") == f'Prompt saved: "{"x" * 80}..."'
    suggestion = await text_of("mem_suggest_topic_key", type="bugfix", title="Bug: Cart total!")
    assert suggestion == "Suggested topic_key: bug/cart-total"

    text, old = await call("mem_save", title="API port", content="The API listens on port 8075.", type="config")
    assert text.splitlines()[:2] == ['Memory saved: "API port" (config)', "Suggested topic_key: config/api-port"]
    assert old["judgment_required"] is False
    _, new = await call("mem_save", title="API port", observation="The API listens on port 8076.", type="config")
    a, b = old["id"], new["id"]
    assert (new["judgment_required"], new["judgment_status"], new["candidates"][0]["id"]) == (True, "pending", a)
    assert new["candidates"][0].keys() >= {"id", "sync_id", "title", "type", "score", "judgment_id"}

    relation = (await json_of("mem_judge", judgment_id=new["judgment_id"], relation="supersedes", reason="Moved."))[
        "relation"
    ]
    assert re.fullmatch(TIME, relation.pop("created_at"))
    assert re.fullmatch(TIME, relation.pop("updated_at"))
    assert isinstance(relation.pop("id"), int)
    assert relation == {
        "sync_id": new["judgment_id"],
        "source_id": new["sync_id"],
        "target_id": old["sync_id"],
        "relation": "supersedes",
        "judgment_status": "judged",
        "reason": "Moved.",
        "confidence": 1,
    }
    assert re.sub(TIME, "T", await text_of("mem_search", query="API port")).splitlines() == [
        "Found 2 memories:",
        "",
        f"[1] #{b} (config) — API port",
        "    The API listens on port 8076.",
        "    T | project: shop | scope: project",
        f"    supersedes: #{a} (API port)",
        "",
        f"[2] #{a} (config) — API port",
        "    The API listens on port 8075.",
        "    T | project: shop | scope: project",
        f"    superseded_by: #{b} (API port)",
        f"    standing: replaced by #{b}",
    ]
    pair = {"memory_id_a": b, "memory_id_b": a, "confidence": 0.9, "reasoning": "Two ports."}
    assert await json_of("mem_compare", relation="not_conflict", **pair) == {"sync_id": ""}
    assert await json_of("mem_compare", relation="conflicts_with", model="m", **pair) == {"sync_id": new["judgment_id"]}
    assert f"    conflicts: #{a} (API port)" in await text_of("mem_search", query="8076")

    updated = await text_of("mem_update", id=b, title="Port", topic_key="Config/API Port")
    assert updated == f'Memory updated: #{b} "Port" (config, scope=project)'
    assert re.sub(TIME, "T", await text_of("mem_get_observation", id=b)).splitlines() == [
        f"#{b} [config] Port",
        "The API listens on port 8076.",
        "Session: s/1",
        "Project: shop",
        "Scope: project",
        "Topic: config/api-port",
        "Duplicates: 1",
        "Revisions: 2",
        "Created: T",
    ]
    learnings = "## Key Learnings:\n1. The **cache** is flushed on deploy."
    captured = await text_of("mem_capture_passive", content=learnings)
    assert captured == "Passive capture complete: extracted=1 saved=1 duplicates=0"
    timeline = re.sub(TIME, "T", await text_of("mem_timeline", observation_id=b))
    assert re.sub(r"#\d+ \[passive", "#N [passive", timeline).splitlines() == [
        "Session: shop (T)",
        "Total observations in session: 3",
        "",
        "─── Before ───",
        f"  #{a} [config] API port — The API listens on port 8075.",
        "",
        f">>> #{b} [config] Port <<<",
        "    The API listens on port 8076.",
        "    T",
        "",
        "─── After ───",
        "  #N [passive] The cache is flushed on deploy. — The cache is flushed on deploy.",
    ]

    summary = await text_of("mem_session_summary", content="## Goal\nMove the port.\n## Accomplished\nMoved.")
    assert summary == 'Session summary saved for project "shop"'
    assert await text_of("mem_session_end", id="s/1") == 'Session "s/1" completed'
    assert await text_of("mem_session_end", id="never") == 'Session "never" completed'
    assert " — Move the port.\nObservations: 4" in (await call("mem_context"))[0]
    assert await text_of("mem_delete", id=a) == f"Memory #{a} soft-deleted"
    assert (await call("mem_get_observation", id=a, fails=True))[0] == f"Observation #{a} not found"
    assert await text_of("mem_delete", id=b, hard_delete=True) == f"Memory #{b} permanently deleted"
    assert await text_of("mem_search", query="8076") == 'No memories found for: "8076"'

    await call("mem_save", title="Stray", content="Saved under another name.", project="Shop--App")
    assert (await text_of("mem_merge_projects", **{"from": "shop-app", "to": "shop"})).splitlines() == [
        'Merged 1 source(s) into "shop":',
        "  Observations moved: 1",
        "  Sessions moved: 1",
        "  Prompts moved: 0",
    ]
    stats = "Memory System Stats:\n- Sessions: 2\n- Observations: 3\n- Prompts: 1\n- Projects: shop"
    assert await text_of("mem_stats") == stats
    assert await json_of("mem_current_project") == {
        "project": "shop",
        "project_source": "url",
        "project_path": "",
        "cwd": "",
        "available_projects": ["shop"],
    }
    doctor = await json_of("mem_doctor")
    assert (doctor["status"], doctor["project"], len(doctor["checks"])) == ("ok", "shop", 5)
    assert doctor["summary"] == {"total": 5, "ok": 5, "warnings": 0, "blocked": 0, "errors": 0}


async def contextlattice_story(call):
    async def body_of(name, /, **arguments):
        text, structured = await call(name, **arguments)
        assert json.loads(text) == structured
        return structured

    assert (await body_of("health")).keys() == {"ok", "status", "timestamp", "services", "queue"}
    file = {"projectName": "Shop", "fileName": "runbooks/release.md", "content": "Release v1.2.3 waits 2.5 minutes."}
    written = await body_of("memory.write", **file)
    assert (written["ok"], written["warnings"], written["fanout"]["lexical"]) == (True, [], "succeeded")
    assert re.fullmatch("[0-9a-f]{32}", written["event_id"])

    found = await body_of("memory.search", project="SHOP", query="release", topic_path="runbooks")
    [row] = found["results"]
    assert (row["file"], row["topic_path"], row["summary"]) == (file["fileName"], "runbooks", file["content"])
    assert (found["result_state"], found["degraded"], found["agent_id"]) == ("ready", False, "default")
    assert found.keys().isdisjoint({"grounding", "retrieval"})
    more = await body_of(
        "memory.search", project="shop", query="release", include_grounding=True, include_retrieval_debug=True
    )
    assert more["grounding"]["facts"][0]["numeric_values"] == ["v1.2.3", "2.5"]
    assert more["retrieval"]["retrieval_mode"] == "balanced"

    unknown = await body_of("memory.search", project="shpo", query="release")
    assert (unknown["result_state"], unknown["project_suggestions"]) == ("degraded", ["shop"])
    refused = await body_of("memory.search", project="shop", query="release", token="abc", fails=True)
    assert (refused["ok"], refused["detail"][0]["loc"]) == (False, ["body", "token"])
    assert "'..'" in (await body_of("memory.write", **file | {"fileName": "../a.md"}, fails=True))["detail"]


@BOTH_PROTOCOLS
def test_engram(acme, mode, version):
    tools = tell_story(acme, "engram", mode, version, engram_story)
    assert tools["mem_merge_projects"].input_schema["required"] == ["from", "to"]


@BOTH_PROTOCOLS
def test_contextlattice(acme, mode, version):
    tools = tell_story(acme, "contextlattice", mode, version, contextlattice_story)

    search, write = tools["memory.search"], tools["memory.write"]
    assert (search.input_schema["required"], search.input_schema["additionalProperties"]) == (
        ["project", "query"],
        False,
    )
    assert write.input_schema["required"] == ["projectName", "fileName", "content"]
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == {"health", "memory.search"}
    assert not [
        tool for tool in tools.values() if tool.annotations.destructive_hint or tool.annotations.open_world_hint
    ]


WRITERS = {
    "engram": ("mem_save", {"title": "Heron", "content": "The heron gateway retries twice."}),
    "ztlctl": ("create_note", {"title": "Heron", "body": "The heron gateway retries twice."}),
    "contextlattice": (
        "memory.write",
        {"projectName": "shop", "fileName": "heron.md", "content": "The heron gateway retries twice."},
    ),
}


@pytest.mark.parametrize("dialect", WRITERS)
def test_what_one_dialect_writes_the_others_find(acme, dialect):
    def call(listing, name, /, **arguments):
        result = acme.tool(name, at=f"/mcp/{listing}?project=shop", **arguments)
        assert not result.is_error, result.text
        return result

    call("ztlctl", "start", topic="Gateways")
    name, arguments = WRITERS[dialect]
    call(dialect, name, **arguments)

    [id] = call("engram", "mem_search", query="heron retries").data["ids"]
    assert "retries twice" in call("engram", "mem_get_observation", id=id).text
    assert [row["id"] for row in ok(acme.get("/compat/engram/search", q="heron"))] == [id]
    [row] = call("contextlattice", "memory.search", project="shop", query="heron retries").data["results"]
    assert (row["id"], "retries twice" in row["summary"]) == (id, True)
    [session] = call("ztlctl", "recall_temporal").data["data"]["sessions"]
    [note_id] = session["note_ids"]
    assert "retries twice" in call("ztlctl", "get_document", content_id=note_id).data["data"]["body"]
