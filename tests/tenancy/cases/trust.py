from recall import questions
from tests.tenancy.case import route, tool
from tests.tenants import ok


def held(owner, ids):
    return {"held": owner.new_key(holds_writes=True).save("Vendor code is heron-55, they say.")["id"]}


def question(owner, ids):
    for _ in range(2):
        questions.record_question(owner.actor, ids["project"], "who sells heron-55", was_answered=False)
    return {"question": ok(owner.get("/review"))["questions"][0]["id"]}


def other(owner, ids):
    return {"other": owner.save("Vendor code is heron-56.")["id"]}


def everything_to_review(owner, ids):
    ok(owner.post(f"/observations/{ids['observation']}/feedback", {"verdict": "wrong"}))
    return held(owner, ids) | question(owner, ids) | other(owner, ids)


CASES = [
    route("POST /observations/{observation}/feedback", {"verdict": "wrong"}),
    route("PUT /observations/{other}/relations/{observation}", {"relation": "supersedes"}, prepare=other),
    route("GET /observations/{observation}/recipients"),
    route("POST /corrections", {"project": "shop", "session": "vendor-talks"}, writes=False),
    route("POST /code-changes", {"project": "shop", "default_branch": "trunk"}),
    route("GET /review", prepare=everything_to_review),
    route("POST /review/held/{held}/approve", prepare=held),
    route("POST /review/held/{held}/reject", prepare=held),
    route("POST /review/questions/{question}", {"content": "Nobody."}, prepare=question),
    route("DELETE /review/questions/{question}", prepare=question),
    route("GET /undo?key={writer}", prepare=lambda owner, ids: {"writer": owner.key_id}),
    route("POST /undo", {"key": "{writer}"}, prepare=lambda owner, ids: {"writer": owner.key_id}),
    route("POST /undo", {"project": "shop", "session": "vendor-talks"}),
    route("GET /activity"),
    tool("mem_feedback", {"id": "{observation}", "verdict": "wrong"}),
]
