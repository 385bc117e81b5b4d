"""Organisations to test with, and callers that reach the test server as a client would."""

import json
import secrets
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx2

http = httpx2.Client(timeout=60, trust_env=False)


@dataclass
class ToolResult:
    text: str
    data: dict
    is_error: bool


class Caller:
    """One key. Paths are below /api/v1 unless they start with /compat, /mcp or /client."""

    def __init__(self, url, key, key_id=None, email=None):
        self.url, self.key, self.key_id, self.email = url, key, key_id, email
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def request(self, method, path, body=None, *, headers=None, **options):
        prefix = "" if path.startswith(("/compat", "/mcp", "/client")) else "/api/v1"
        headers = self.headers | (headers or {})
        if body is not None:
            # Escaped to ASCII, so that a test can send a lone surrogate.
            options["content"], headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        return http.request(method, f"{self.url}{prefix}{path}", headers=headers, **options)

    def get(self, path, **params):
        return self.request("GET", path, params=params or None)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def put(self, path, body=None):
        return self.request("PUT", path, body)

    def patch(self, path, body):
        return self.request("PATCH", path, body)

    def delete(self, path, **params):
        return self.request("DELETE", path, params=params or None)

    def save(self, content, project="shop", **fields):
        return ok(self.post("/observations", {"project": project, "content": content, **fields}))

    def save_all(self, rows, project="shop"):
        """Rows are texts or dicts. Returns their ids."""
        rows = [{"project": project, **({"content": row} if isinstance(row, str) else row)} for row in rows]
        return ok(self.post("/observations/batch", {"observations": rows}))["ids"]

    def listed(self, project="shop", **filters):
        return ok(self.get("/observations", project=project, **filters))["results"]

    def search(self, query, project="shop", **fields):
        return ok(self.post("/search", {"project": project, "query": query, **fields}))

    def found(self, query, project="shop", **fields):
        return [row["id"] for row in self.search(query, project, **fields)["results"]]

    def rpc(self, method, params=None, at="/mcp"):
        """One MCP message, as the HTTP response."""
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return self.post(at, message, headers={"Accept": "application/json, text/event-stream"})

    def tool(self, name, /, at="/mcp", **arguments):
        result = ok(self.rpc("tools/call", {"name": name, "arguments": arguments}, at))["result"]
        text = "\n".join(block["text"] for block in result["content"])
        return ToolResult(text, result["structuredContent"], result.get("isError", False))

    @asynccontextmanager
    async def mcp_client(self, at="/mcp", mode="auto"):
        """The official client. `mode` is "legacy" for the handshake era; "auto" reaches the stateless one."""
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        async with (
            httpx2.AsyncClient(headers=self.headers, trust_env=False) as transport,
            Client(streamable_http_client(self.url + at, http_client=transport), mode=mode) as client,
        ):
            yield client

    def new_key(self, name="agent", **rights):
        made = ok(self.post("/keys", {"name": name, **rights}))
        return Caller(self.url, made["key"], made["id"], self.email)

    @property
    def actor(self):
        from accounts.authentication import authenticate

        return authenticate(self.key)


class Tenant(Caller):
    @classmethod
    def create(cls, url, name):
        from accounts.bootstrap import bootstrap

        name = f"{name}-{secrets.token_hex(4)}"
        email = f"owner@{name}.test"
        tenant = cls(url, bootstrap(org=name, email=email), email=email)
        actor = tenant.actor
        tenant.name, tenant.id, tenant.key_id = name, actor.organization_id, actor.key_id
        return tenant

    def member(self, name="teammate", role="member"):
        """Another member, with a key of their full rights."""
        from accounts.bootstrap import bootstrap

        email = f"{name}@{self.name}.test"
        member = Caller(self.url, bootstrap(org=self.name, email=email, role=role), email=email)
        actor = member.actor
        member.key_id, member.member_id = actor.key_id, actor.member_id
        return member

    def work(self, *names):
        """Do the background work that this organisation is owed, as the sweep and a worker would."""
        from operations.chores import all_chores

        for name, chore in all_chores().items():
            if (not names or name in names) and self.id in chore.owing():
                for _ in range(1000):
                    if not chore.step(self.id):
                        break
                else:
                    raise AssertionError(f"{name} never ends")

    def audit_actions(self, **filters):
        """Oldest first."""
        return [event["action"] for event in reversed(ok(self.get("/audit", limit=1000, **filters))["results"])]


def ok(response):
    assert response.is_success, f"{response.status_code} {response.text[:1000]}"
    return response.json()
