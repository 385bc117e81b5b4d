from tests.tenancy.case import route, tool


def logged(owner, ids):
    assert owner.tool("session_log", project="shop", session_id="vendor-talks", message="It is heron-55.").data["ok"]
    return {}


CASES = [
    route("GET /recall/temporal?project=shop"),
    route("GET /recall/topic?project=shop&query=heron", prepare=logged),
    tool("recall_temporal"),
    tool("recall_topic", {"query": "heron"}, prepare=logged),
    tool("get_document", {"content_id": "{observation}"}),
    tool("get_document", {"content_id": "vendor-talks"}),
    tool("session_start", {"topic": "More talks", "session_id": "vendor-talks"}),
    tool("session_log", {"message": "Read #{observation}.", "session_id": "vendor-talks"}),
    tool("session_close", {"summary": "Agreed.", "session_id": "vendor-talks"}),
]
