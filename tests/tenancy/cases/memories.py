from tests.tenancy.case import route, tool
from tests.tenants import ok

ROW = {"project": "shop", "content": "Something new.", "topic_key": "vendor"}


def deleted(owner, ids):
    ok(owner.delete(f"/observations/{ids['observation']}"))
    return {}


def revision(owner, ids):
    ok(owner.patch(f"/observations/{ids['observation']}", {"title": "Changed"}))
    return {"revision": ok(owner.get(f"/observations/{ids['observation']}/history"))["results"][-1]["id"]}


CASES = [
    route("GET /observations?project=shop"),
    route("GET /observations?state=deleted", prepare=deleted),
    route("POST /observations", ROW),
    route("POST /observations", {"project": "shop", "content": "Newer.", "replaces": ["{observation}"]}),
    route("POST /observations/batch", {"observations": [ROW]}),
    route("POST /observations/delete", {"project": "shop"}),
    route("GET /observations/{observation}"),
    route("PATCH /observations/{observation}", {"title": "Changed"}),
    route("DELETE /observations/{observation}"),
    route("DELETE /observations/{observation}?hard_delete=true"),
    route("GET /observations/{observation}/history"),
    route("POST /observations/{observation}/history/{revision}/restore", prepare=revision),
    route("POST /observations/{observation}/restore", prepare=deleted),
    route("PUT /observations/{observation}/pin"),
    route("DELETE /observations/{observation}/pin"),
    route("GET /context"),
    route("GET /context?project=shop&scope=all"),
    route("GET /status"),
    tool("mem_context"),
    tool("mem_save", ROW),
    tool("mem_save", {"content": "Into its session.", "session_id": "vendor-talks"}),
    tool("mem_update", {"id": "{observation}", "title": "Changed"}),
    tool("mem_delete", {"id": "{observation}"}),
    tool("health"),
]
