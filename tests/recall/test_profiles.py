"""Each field of a profile changes a search, and the debug output shows it. These tests run without the model."""

import pytest

from tests.tenants import ok


@pytest.fixture
def shop(acme):
    acme.save_all(
        [
            {"content": "The database backup runs at night.", "topic_path": "runbooks/backup"},
            {"content": "The backup of the wiki is weekly.", "topic_path": "wiki"},
        ]
    )
    acme.save("The blog has no backup.", project="blog")
    return acme


def search(caller, profile=None, query="backup", **fields):
    """As the agent `reviewer`, whose profile first gains these fields."""
    if profile:
        ok(caller.put("/compat/contextlattice/memory/profiles/reviewer", profile))
    return caller.search(query, **({"agent_id": "Reviewer", "include_retrieval_debug": True} | fields))


def escalation(reply):
    return reply["retrieval"]["pipeline"]["escalation"]


def test_retrieval_mode(shop):
    assert search(shop)["retrieval"]["sources"] == ["lexical", "semantic"]
    reply = search(shop, {"retrieval_mode": "fast"})
    assert (reply["retrieval_mode"], list(reply["source_status"])) == ("fast", ["lexical"])
    assert reply["retrieval"]["retrieval_mode"] == "fast"


def test_sources(shop):
    reply = search(shop, {"sources": ["mongo_raw"]})
    assert reply["source_summary"]["sources"] == reply["retrieval"]["policy"]["effectiveSources"] == ["lexical"]


def test_source_weights(shop):
    plain, weighted = search(shop), search(shop, {"source_weights": {"lexical": 0.25}})
    assert sum(weighted["results"][0]["features"].values()) < sum(plain["results"][0]["features"].values())
    assert weighted["retrieval"]["source_weights"]["lexical"] == 0.25


def test_default_project(shop):
    assert len(search(shop, project=None)["results"]) == 3
    reply = search(shop, {"default_project": "Blog"}, project=None)
    assert [row["project"] for row in reply["results"]] == ["blog"]
    assert reply["retrieval"]["project_resolution"]["resolved"] == "blog"
    assert len(search(shop, project="shop")["results"]) == 2


def test_topic_prefixes(shop):
    reply = search(shop, {"topic_prefixes": ["/runbooks/", "wiki"]})
    assert [row["topic_path"] for row in reply["results"]] == ["runbooks/backup"]
    assert reply["retrieval"]["topic_scope"]["topic_filter"] == "runbooks"
    assert any("several topic prefixes" in warning for warning in reply["warnings"])
    assert [row["topic_path"] for row in search(shop, topic_path="wiki")["results"]] == ["wiki"]


def test_auto_escalate(shop):
    assert search(shop, {"retrieval_mode": "fast"})["retrieval_mode"] == "fast"
    reply = search(shop, {"auto_escalate": True})
    assert (reply["retrieval_mode"], escalation(reply)["variants"][0]["escalated"]) == ("balanced", True)
    assert search(shop, retrieval_mode="fast")["retrieval_mode"] == "fast"


@pytest.mark.parametrize(
    ("field", "shown", "value"),
    [("escalate_min_results", "min_results", 3), ("escalate_min_top_score", "min_top_score", 1)],
)
def test_what_counts_as_weak(shop, field, shown, value):
    content = {"retrieval_mode": "fast", "auto_escalate": True, "escalate_min_results": 2, "escalate_min_top_score": 0}
    assert search(shop, content)["retrieval_mode"] == "fast"
    reply = search(shop, {field: value})
    assert (reply["retrieval_mode"], escalation(reply)[shown]) == ("balanced", value)


def test_query_expansion(shop):
    expanded, literal = search(shop, query="db"), search(shop, {"query_expansion": False}, query="db")
    assert (len(expanded["results"]), len(literal["results"])) == (1, 0)
    assert "database" in expanded["retrieval"]["pipeline"]["query_expansion"]["variants_used"]
    assert literal["retrieval"]["pipeline"]["query_expansion"]["enabled"] is False


def test_the_request_goes_over_the_agent_and_the_agent_over_the_default(shop, open_door):
    ok(shop.patch("/agents/default", {"retrieval_mode": "fast", "topic_prefixes": ["wiki"]}))
    ok(shop.post("/agents", {"name": "Code Reviewer", "topic_prefixes": ["runbooks"]}))
    door = open_door(shop.new_key(agent="code_reviewer"))

    def used(**fields):
        reply = door.search("backup", **fields)
        return reply["agent_id"], reply["retrieval_mode"], reply["results"][0]["topic_path"]

    assert used() == ("code_reviewer", "fast", "runbooks/backup")
    assert used(agent_id="nobody") == ("nobody", "fast", "wiki")
    assert used(retrieval_mode="balanced", topic_path="wiki") == ("code_reviewer", "balanced", "wiki")


def test_agents_are_created_changed_and_deleted(acme, globex):
    made = acme.post("/agents", {"name": "CI Bot", "retrieval_mode": "fast", "auto_escalate": True})
    assert (made.status_code, made.json()["name"]) == (201, "ci_bot")
    assert acme.post("/agents", {"name": "ci bot"}).status_code == 409

    changed = ok(acme.patch("/agents/ci_bot", {"retrieval_mode": None, "query_expansion": False}))
    assert (changed["retrieval_mode"], changed["own_fields"]) == ("balanced", ["auto_escalate", "query_expansion"])
    assert ok(acme.get("/agents"))["results"] == [changed, ok(acme.get("/agents/default"))]
    assert globex.get("/agents/ci_bot").status_code == 404

    ok(acme.delete("/agents/ci_bot"))
    assert acme.get("/agents/ci_bot").status_code == acme.patch("/agents/ci_bot", {}).status_code == 404
    assert acme.audit_actions(action="agent") == ["agent.created", "agent.updated", "agent.updated", "agent.deleted"]


def test_a_bad_value_is_named_and_changes_nothing(acme):
    bad = {
        "retrieval_mode": "turbo",
        "sources": ["nowhere"],
        "source_weights": {"lexical": -1},
        "topic_prefixes": ["../up"],
        "escalate_min_results": 0,
        "escalate_min_top_score": 2,
        "auto_escalate": "perhaps",
        "name": "a\x01b",
    }
    for field, value in bad.items():
        response = acme.post("/agents", {"name": "bot", field: value})
        assert (response.status_code, field in response.json()["error"]) == (400, True), field
    assert [agent["name"] for agent in ok(acme.get("/agents"))["results"]] == ["default"]


def test_a_profile_grants_no_access_and_betrays_no_closed_project(shop):
    ok(shop.patch("/projects/blog", {"is_open": False}))
    ok(shop.patch("/agents/default", {"default_project": "blog"}))
    teammate = shop.member()

    reply = teammate.post("/search", {"query": "backup"})

    assert len(reply.json()["results"]) == 2
    assert "blog" not in reply.text + teammate.get("/agents").text


def test_whoever_is_confined_to_some_projects_cannot_steer_the_others(shop):
    confined = [shop.member("visitor", role="guest"), shop.new_key(projects=["blog"]), shop.new_key(holds_writes=True)]
    for caller in confined:
        assert caller.patch("/agents/default", {"topic_prefixes": ["nothing"]}).status_code == 403
    ok(shop.member().patch("/agents/default", {"retrieval_mode": "fast"}))
