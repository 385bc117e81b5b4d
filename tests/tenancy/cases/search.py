from tests.tenancy.case import route, tool

EVERYTHING = {"query": "vendor code", "include_grounding": True, "include_retrieval_debug": True}

CASES = [
    route("POST /search", {"project": "shop", **EVERYTHING}, writes=False),
    route("POST /search", {"project": "*", "retrieval_mode": "deep", **EVERYTHING}, writes=False),
    tool("memory_search", EVERYTHING),
]
