from tests.tenancy.case import route, tool
from tests.tenants import ok

TALKS = {"session_id": "vendor-talks"}


def logged(owner, ids):
    ok(owner.post("/sessions/vendor-talks/entries", {"project": "shop", "message": "The code is heron-55."}))
    return {}


def paired(owner, ids):
    owner.save("More on the vendor.", session="later-talks", tags=["vendor-tag"])
    owner.work("overlaps")
    return logged(owner, ids)


def closed(owner, ids):
    ok(owner.post("/sessions/vendor-talks/close", {"project": "shop", "summary": "Agreed on heron-55."}))
    return {}


def started(owner, ids):
    assert owner.tool("start", project="shop", topic="Vendor code").data["ok"]
    assert owner.tool("create_note", project="shop", title="Use heron-55", subtype="decision").data["ok"]
    return {}


CASES = [
    route("GET /sessions", prepare=closed),
    route("GET /sessions?project=shop", prepare=closed),
    route("POST /sessions", {"project": "shop", **TALKS}, prepare=closed),
    route("GET /sessions/vendor-talks", prepare=paired),
    route("GET /sessions/LOG-0001?project=shop", prepare=paired),
    route("GET /sessions/vendor-talks/entries?project=shop", prepare=logged),
    route("POST /sessions/vendor-talks/entries", {"message": "Read it.", "references": ["{observation}"]}),
    route("POST /sessions/vendor-talks/close", {"project": "shop"}, prepare=closed),
    route("POST /sessions/vendor-talks/reopen", {"project": "shop"}, prepare=closed),
    route("GET /recall/temporal?project=shop", prepare=started),
    route("GET /recall/topic?project=shop&query=heron", prepare=logged),
    route("GET /recall/topology?project=shop", prepare=paired),
    tool("recall_temporal", prepare=started),
    tool("recall_topic", {"query": "heron"}, prepare=logged),
    tool("recall_topology", prepare=paired),
    tool("get_document", {"content_id": "{observation}"}),
    tool("get_document", {"content_id": "vendor-talks"}, prepare=closed),
    tool("session_start", {"topic": "More talks", **TALKS}),
    tool("session_log", {"message": "Read #{observation}.", **TALKS}),
    tool("session_close", {"summary": "Agreed.", **TALKS}),
    tool("start", {"topic": "More talks"}),
    tool("log_entry", {"message": "Read it."}, prepare=started),
    tool("close", prepare=started),
    tool("reopen", TALKS, prepare=closed),
    tool("status", prepare=started),
    tool("cost", TALKS),
    tool("brief", prepare=started),
    tool("context", {"topic": "vendor", **TALKS}, prepare=logged),
    tool("create_note", {"title": "A note", **TALKS}),
    tool("create_reference", {"title": "A source", **TALKS}),
    tool("create_task", {"title": "A task"}),
]
