from tests.tenancy.case import route

CASES = [
    route("GET /usage"),
    route("GET /organization/retention", spans_organization=True),
    route("PATCH /organization/retention", {"deleted_days": 30}),
    route("POST /organization/delete", {"confirm": "{name}"}, prepare=lambda owner, ids: {"name": owner.name}),
]
