from tests.tenancy.case import route
from tests.tenants import ok


def second_project(owner, ids):
    return {"other": ok(owner.post("/projects", {"name": "store"}))["id"]}


CASES = [
    route("POST /projects/{project}/merge", {"into": "store"}, prepare=second_project),
    route("POST /projects/{other}/merge", {"into": "shop"}, prepare=second_project),
    route("DELETE /projects/{project}"),
]
