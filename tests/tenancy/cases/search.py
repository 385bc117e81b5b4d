from tests.tenancy.case import route, tool

EVERYTHING = {"query": "vendor code", "include_grounding": True, "include_retrieval_debug": True}

POLL_ROUTES = ["/search/continuations"] + [
    f"/compat/contextlattice/memory/search/{name}" for name in ("continuations", "jobs", "async")
]


def finished_deep_search(owner, ids):
    token = owner.search("vendor code", retrieval_mode="deep", deep_async=True)["token"]
    owner.work("deep_searches")
    return {"token": token}


CASES = [
    *(route(f"GET {path}/{{token}}", prepare=finished_deep_search) for path in POLL_ROUTES),
    route("POST /search", {"project": "shop", **EVERYTHING}, writes=False),
    route("POST /search", {"project": "*", "retrieval_mode": "deep", **EVERYTHING}, writes=False),
    tool("memory_search", EVERYTHING),
]
