"""Schemathesis against the OpenAPI schema and the tools' schemas: nothing fails inside, and replies match the schema.

A longer run: `FUZZ_EXAMPLES=200 FUZZ_SEED=2 scripts/test tests/faults/test_generated_requests.py`.
"""

import json
import os

import pytest
import schemathesis
from drf_spectacular.generators import SchemaGenerator
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from mcp.types import INTERNAL_ERROR
from schemathesis import GenerationMode, checks

from gateway.mcp.registry import all_tools
from gateway.mcp.schemas import describe
from tests.tenancy.cases.admission import invite
from tests.tenancy.cases.transfer import an_import
from tests.tenancy.cases.trust import everything_to_review
from tests.tenants import Tenant, ok

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 3)), int(os.environ.get("FUZZ_SEED", 1))
REST = SchemaGenerator().get_schema(public=True)
# Not `negative_data_rejection`: we take "5" for 5, and "a, b" for a list, on purpose.
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def tools_as_routes():
    """An OpenAPI description with a route for each MCP tool, so that its arguments can be generated too."""

    def route(tool):
        body = {"required": True, "content": {"application/json": {"schema": describe(tool.name, tool).input_schema}}}
        return {"post": {"requestBody": body, "responses": {"200": {"description": "Done."}}}}

    paths = {f"/{tool.name}": route(tool) for tool in all_tools().values()}
    return {"openapi": "3.0.3", "info": {"title": "Tools", "version": "1"}, "paths": paths}


def operations(description):
    schema = schemathesis.openapi.from_dict(json.loads(json.dumps(description)))
    return [result.ok() for result in schema.get_all_operations()]


class World:
    """An organisation with one of everything. Generated names and ids alone would never get past "not found"."""

    def __init__(self, server):
        self.owner = owner = Tenant.create(server, "fuzzed")
        fact = {"topic_key": "vendor", "session": "talks", "files": ["vendor.py"], "tags": ["ops"]}
        owner.save("Vendor code is heron-54.", **fact)
        observation = owner.save("Vendor code is heron-55.", **fact)["id"]
        owner.save("The blog needs a vendor too.", project="blog", session="talks")
        ok(owner.post("/sessions/talks/entries", {"project": "shop", "message": "Asked the vendor."}))
        ok(owner.post("/agents", {"name": "reviewer"}))
        ids = {"observation": observation, "project": ok(owner.get("/projects/shop"))["id"]}
        ids |= everything_to_review(owner, ids) | invite(owner, ids) | an_import(owner, ids)
        self.ids = {
            "observations": observation,
            "held": ids["held"],
            "questions": ids["question"],
            "invitations": ids["invitation"],
            "imports": ids["import"],
            "keys": owner.new_key().key_id,
            "members": owner.member().member_id,
        }
        self.known = {
            "project": "shop",
            "ref": "talks",
            "session": "talks",
            "session_id": "talks",
            "id": observation,
            "content_id": str(observation),
            "into": "blog",
            "query": "vendor",
            "other_id": ids["other"],
            "revision_id": ok(owner.get(f"/observations/{observation}/history"))["results"][0]["id"],
        }

    def make_real(self, case):
        collection = case.path.partition("/{")[0].rpartition("/")[2]
        in_path = self.known | {"id": self.ids.get(collection), "name": "reviewer"}
        case.path_parameters = {name: in_path.get(name) or made_up for name, made_up in case.path_parameters.items()}
        case.headers.pop("Idempotency-Key", None)
        for arguments in (case.query, case.body):
            if isinstance(arguments, dict):
                arguments.update({name: self.known[name] for name in arguments if name in self.known})
                arguments.pop("cursor", None)


@pytest.fixture(scope="module")
def shared_world(server):
    return World(server)


def for_generated_cases(operation, world, check):
    # Without a query or a body, there is no wrong way to call it.
    for mode in GenerationMode if operation.query or operation.body else [GenerationMode.POSITIVE]:

        @seed(SEED)
        @settings(max_examples=EXAMPLES, derandomize=False, phases=[Phase.generate])
        @given(operation.as_strategy(mode, headers=world.owner.headers), st.sampled_from([True, True, False]))
        def run(case, with_real_names):
            if with_real_names:
                world.make_real(case)
            check(case)

        run()

    if operation.method != "get":
        # What was accepted must be readable too.
        world.owner.listed(project="*")
        world.owner.get("/export").raise_for_status()


@pytest.mark.parametrize("operation", operations(REST), ids=lambda operation: operation.label)
def test_a_route_replies_as_the_schema_describes(server, shared_world, operation):
    world = shared_world if operation.method == "get" else World(server)

    def check(case):
        options = {"base_url": server, "headers": world.owner.headers, "checks": CHECKS}
        if b"project_required" in case.call_and_validate(**options).content:
            case.call_and_validate(**options, params={"project": "shop"})

    for_generated_cases(operation, world, check)


@pytest.mark.parametrize("operation", operations(tools_as_routes()), ids=lambda operation: operation.path[1:])
def test_a_tool_never_fails_inside(server, shared_world, operation):
    world = World(server) if all_tools()[operation.path[1:]].is_destructive else shared_world

    def check(case):
        if isinstance(case.body, dict):
            reply = world.owner.rpc("tools/call", {"name": case.path[1:], "arguments": case.body}, "/mcp?project=shop")
            assert reply.status_code < 500
            assert "internal_error" not in reply.text.lower()
            assert reply.json().get("error", {}).get("code") != INTERNAL_ERROR

    for_generated_cases(operation, world, check)
