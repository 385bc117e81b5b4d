import asyncio
import json
import re

import pytest

from gateway.mcp.registry import LISTINGS
from tests.tenants import Caller, ok

ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


def listed(caller, at="/mcp"):
    return {tool["name"]: tool for tool in ok(caller.rpc("tools/list", at=at))["result"]["tools"]}


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_official_client_saves_and_recalls_in_both_eras(acme, mode, version):
    async def story():
        async with acme.mcp_client("/mcp?project=shop", mode) as client:
            assert client.protocol_version == version
            assert "mem_save" in client.instructions[:512]
            assert "mem_save" in [tool.name for tool in (await client.list_tools()).tools]
            saved = await client.call_tool("mem_save", {"title": "Port", "content": "The API listens on 8075."})
            assert saved.content[0].text.startswith('Memory saved: "Port" (manual)\nSuggested topic_key: topic/port')
            return await client.call_tool("mem_context", {})

    context = asyncio.run(story())
    assert "The API listens on 8075." in context.content[0].text
    assert context.structured_content["context"] == context.content[0].text


def test_stateless_lists_say_that_they_are_private_to_the_key(acme):
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    headers = ACCEPT | {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/list"}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": meta}}
    result = ok(acme.post("/mcp/", message, headers=headers))["result"]
    assert (result["resultType"], result["cacheScope"], "ttlMs" in result) == ("complete", "private", True)


@pytest.mark.parametrize("listing", LISTINGS)
def test_schemas_are_of_the_plain_kind_that_every_client_accepts(acme, listing):
    for name, tool in listed(acme, f"/mcp/{listing}").items():
        assert re.fullmatch(r"[\w-]{1,50}", name) or listing == "contextlattice"
        assert 20 < len(tool["description"]) < 2048
        assert not re.search(r'"(\$ref|anyOf|oneOf|allOf)"', json.dumps(tool["inputSchema"]))
        assert "session_id" in tool["inputSchema"]["properties"]
        for field in tool["inputSchema"]["properties"].values():
            assert isinstance(field["type"], str)
            assert field["type"] != "array" or "items" in field


def test_a_read_only_key_is_listed_no_write_tool_and_refused_them(acme):
    reader = acme.new_key(scopes=["read"])
    assert "mem_save" in listed(acme)
    assert all(tool["annotations"]["readOnlyHint"] for tool in listed(reader).values())
    assert listed(reader)["mem_context"]["_meta"] == {"anthropic/alwaysLoad": True}

    refused = reader.tool("mem_save", project="shop", content="x")
    assert refused.is_error
    assert (refused.data["ok"], refused.data["code"], refused.data["error"]) == (
        False,
        "insufficient_scope",
        refused.text,
    )


def test_a_bad_key_is_told_where_to_sign_in(server):
    response = Caller(server, "cairn_wrong").rpc("tools/list")
    assert response.status_code == 401
    assert f'"{server}/.well-known/oauth-protected-resource/mcp"' in response.headers["WWW-Authenticate"]


def test_http_manners(acme, server):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert acme.post("/mcp", notification, headers=ACCEPT).status_code == 202
    assert acme.post("/mcp", notification, headers=ACCEPT | {"Origin": server}).status_code == 202
    assert acme.post("/mcp", notification, headers=ACCEPT | {"Origin": "https://other.test"}).status_code == 403
    assert acme.request("GET", "/mcp", headers=ACCEPT).status_code == 405
    assert acme.request("DELETE", "/mcp", headers=ACCEPT).status_code == 405
    assert acme.rpc("tools/list", at="/mcp/nothing").status_code == 404


def test_mistakes_are_results_that_name_the_fix(acme):
    acme.save("anything")
    assert "Did you mean title?" in acme.tool("mem_save", project="shop", content="x", titel="y").text
    assert "You may use: shop." in acme.tool("mem_save", content="x").text
    assert acme.tool("mem_remember").data["code"] == "unknown_tool"


def test_the_project_is_the_calls_else_the_urls_else_the_keys_only_one(acme):
    blog_key = acme.new_key(projects=["blog"])
    assert acme.tool("mem_save", at="/mcp?project=shop", project="wiki", content="a").data["project"] == "wiki"
    assert acme.tool("mem_save", at="/mcp?project=shop", content="b").data["project"] == "shop"
    assert blog_key.tool("mem_save", content="c").data["project"] == "blog"
