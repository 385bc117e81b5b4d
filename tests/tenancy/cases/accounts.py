from tests.tenancy.case import route

CASES = [
    route("GET /me"),
    route("GET /audit"),
    route("GET /keys"),
    route("POST /keys", {"name": "new", "projects": ["shop"]}),
    route("GET /keys/{key}"),
    route("PATCH /keys/{key}", {"name": "renamed"}),
    route("DELETE /keys/{key}"),
    route("POST /keys/{key}/rotate"),
    route("GET /members", spans_organization=True),
    route("POST /members", {"email": "new@example.test"}),
    route("GET /members/{member}", spans_organization=True),
    route("PATCH /members/{member}", {"role": "viewer"}),
    route("DELETE /members/{member}"),
    route("GET /projects"),
    route("POST /projects", {"name": "wiki"}),
    route("GET /projects/resolve?remote=shop"),
    route("GET /projects/{project}"),
    route("PATCH /projects/{project}", {"name": "store"}),
    route("GET /openapi.json", is_public=True),
]
