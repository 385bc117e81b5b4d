import pytest

from tests.tenants import Caller, ok

AT = "/compat/contextlattice"
FILE = {"projectName": "shop", "fileName": "notes/codex/a.md", "content": "The walrus cluster has 3 nodes."}


def write(caller, **fields):
    response = caller.post(f"{AT}/memory/write", FILE | fields)
    assert response.status_code == 200, response.text
    return response.json()


def search(caller, query="walrus", **fields):
    return ok(caller.post(f"{AT}/memory/search", {"query": query, **fields}))


def test_a_project_and_a_file_name_mean_one_memory(acme):
    first = write(acme)
    repeat = write(acme, fileName="./notes\\codex//a%2Emd")
    changed = write(acme, content="The walrus cluster has 5 nodes.")
    other = write(acme, fileName="notes/codex/A.md")

    assert first["id"] == repeat["id"] == changed["id"] != other["id"]
    assert (repeat["deduped"], repeat["latest_hash_unchanged"], len(repeat["warnings"])) == (True, True, 1)
    assert not {"deduped", "latest_hash_unchanged"} & {*first, *changed, *other}
    assert first["event_id"] != changed["event_id"]
    assert (repeat["fanout"], changed["fanout"]["lexical"]) == (
        {"lexical": "skipped", "semantic": "disabled"},
        "succeeded",
    )
    found = {row["file"]: row["content"] for row in search(acme, fetch_content=True)["results"]}
    assert found == {"notes/codex/a.md": "The walrus cluster has 5 nodes.", "notes/codex/A.md": FILE["content"]}


def test_the_topic_is_the_one_given_or_the_folder(acme):
    write(acme)
    write(acme, fileName="top.md")
    write(acme, fileName="old.md", topicPath="notes-old")
    assert write(acme, fileName="old.md", topicPath="/notes-older/")["deduped"] is True

    topics = {row["file"]: row["topic_path"] for row in search(acme)["results"]}
    assert topics == {"notes/codex/a.md": "notes/codex", "top.md": "root", "old.md": "notes-older"}
    assert [row["file"] for row in search(acme, topic_path="notes")["results"]] == ["notes/codex/a.md"]


def test_a_deleted_file_can_be_written_again(acme):
    ok(acme.delete(f"/observations/{write(acme)['id']}"))
    assert "deduped" not in write(acme)
    assert len(search(acme)["results"]) == 1


def test_a_secret_is_redacted_with_a_warning(acme):
    assert "secret" in write(acme, content=f"The walrus key is {acme.key}")["warnings"][0]
    assert search(acme)["results"][0]["summary"] == "The walrus key is [REDACTED]"


def test_over_http_grounding_is_on_and_the_project_optional(acme):
    write(acme)
    reply = search(acme, user_id="u", traffic_class="user", sources=["mongo_raw", "nowhere"], limit=1)
    assert reply["grounding"]["numeric_facts"][0]["value"] == "3"
    assert reply["source_summary"]["sources"] == ["lexical"]
    assert "nowhere" in reply["warnings"][0]
    assert "grounding" not in search(acme, include_grounding=False)


@pytest.mark.parametrize(
    ("route", "body", "field", "kind"),
    [
        ("write", {"projectName": "shop", "content": "C"}, "fileName", "missing"),
        ("write", FILE | {"content": ""}, "content", "value_error"),
        ("write", FILE | {"content": 5}, "content", "value_error"),
        ("write", FILE | {"projectName": "a,b"}, "projectName", "value_error"),
        ("search", {"project": "shop"}, "query", "missing"),
        ("search", {"query": "a", "limit": 101}, "limit", "value_error"),
    ],
)
def test_a_missing_or_mistyped_field_is_a_422(acme, route, body, field, kind):
    response = acme.post(f"{AT}/memory/{route}", body)
    reply = response.json()
    assert (response.status_code, reply["ok"], field in reply["error"]) == (422, False, True)
    assert [(each["loc"], each["type"], bool(each["msg"])) for each in reply["detail"]] == [
        (["body", field], kind, True)
    ]


def test_a_bad_path_is_a_400_and_stores_nothing(acme):
    bad = [{"fileName": name} for name in ("", " ", "/./", "a/../b", "%2e%2e/b")] + [{"topicPath": "a\\.."}]
    for fields in bad:
        response = acme.post(f"{AT}/memory/write", FILE | fields)
        assert (response.status_code, response.json()["ok"]) == (400, False)
        assert response.json()["detail"].startswith(next(iter(fields)))
    assert ok(acme.get("/projects"))["results"] == []
    assert acme.post(f"{AT}/memory/search", {"query": "a", "topic_path": "../a", "project": "shop"}).status_code == 400


def test_the_key_travels_in_either_header_and_health_needs_none(acme):
    nobody = Caller(acme.url, None)
    refused = nobody.post(f"{AT}/memory/write", FILE, headers={"x-api-key": "wrong"})
    assert (refused.status_code, refused.json()) == (401, {"ok": False, "error": "Invalid API key"})
    assert nobody.post(f"{AT}/memory/write", FILE, headers={"x-api-key": acme.key}).status_code == 200
    health = ok(nobody.get(f"{AT}/health"))
    assert (health["ok"], health["queue"]) == (True, {})
    assert "backlog" in ok(acme.get(f"{AT}/health"))["queue"]


def test_the_profile_routes(acme):
    profiles = f"{AT}/memory/profiles"
    absent = ok(acme.get(f"{profiles}/Code Reviewer"))
    assert (absent["agent_id"], absent["exists"]) == ("code_reviewer", False)
    assert absent["profile"] == {
        "retrieval_mode": "balanced",
        "sources": ["lexical", "semantic", "related"],
        "source_weights": {},
        "default_project": None,
        "topic_prefixes": [],
        "auto_escalate": False,
        "escalate_min_results": 4,
        "escalate_min_top_score": 0.72,
        "query_expansion": True,
    }
    first = ok(acme.put(f"{profiles}/Code Reviewer", {"sources": ["qdrant", "zep"], "source_weights": {"letta": 2}}))
    assert "'zep'" in first["warnings"][0]
    expected = absent["profile"] | {"sources": ["semantic"], "source_weights": {"related": 2}, "retrieval_mode": "fast"}
    second = ok(acme.put(f"{profiles}/code_reviewer", {"retrieval_mode": "FAST"}))
    assert second == {"ok": True, "agent_id": "code_reviewer", "profile": expected}
    assert ok(acme.get(profiles)) == {"profiles": {"code_reviewer": expected, "default": absent["profile"]}, "count": 2}
    assert acme.put(f"{profiles}/code_reviewer", {"escalate_min_top_score": 1.5}).status_code == 422

    assert ok(acme.delete(f"{profiles}/code_reviewer")) == {"ok": True, "deleted": "code_reviewer"}
    assert [acme.delete(f"{profiles}/{name}").status_code for name in ("code_reviewer", "Default")] == [404, 400]
