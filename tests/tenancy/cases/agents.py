from tests.tenancy.case import route
from tests.tenants import ok


def agent(owner, ids):
    ok(owner.post("/agents", {"name": "reviewer", "default_project": "shop", "topic_prefixes": ["heron-55"]}))
    return {}


CASES = [
    route("GET /agents", prepare=agent, spans_organization=True),
    route("POST /agents", {"name": "new"}),
    route("GET /agents/reviewer", prepare=agent, spans_organization=True),
    route("PATCH /agents/reviewer", {"retrieval_mode": "deep"}, prepare=agent),
    route("DELETE /agents/reviewer", prepare=agent),
]
