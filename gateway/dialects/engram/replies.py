from collections.abc import Sequence
from typing import Any

from gateway.json_text import write_json
from gateway.mcp.tool import Reply


def json_reply(project: str | None, content: dict[str, Any], changed: Sequence[int] = ()) -> Reply:
    """For engram's tools whose text is JSON. The structured content has its keys beside the usual two."""
    text = write_json(content).decode()
    return Reply({"result": text, "project": project, **content}, text, changed=changed)
