from tests.tenancy.case import route
from tests.tenants import ok


def invite(owner, ids):
    return {"invitation": ok(owner.post("/invitations", {"email": "heron-55@example.test"}))["id"]}


CASES = [
    route("GET /organization", spans_organization=True),
    route("PATCH /organization", {"opens_new_projects": False}),
    route("GET /invitations", prepare=invite),
    route("POST /invitations", {"email": "new@example.test"}),
    route("DELETE /invitations/{invitation}", prepare=invite),
]
