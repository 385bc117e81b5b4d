"""The same few operations through REST and through MCP, for tests that must hold at both doors."""

import re

FILLER = [
    f"We talked about the {thing} and {what}."
    for thing in ("garden", "canteen", "bicycle shed", "library", "printer", "staircase")
    for what in ("painted it", "measured it", "photographed it", "insured it", "cleaned it")
]


class Refused(Exception):
    """A 4xx, or a tool result with isError. `body` is the structured error."""

    def __init__(self, body):
        super().__init__(body["error"])
        self.body = body


class RestDoor:
    def __init__(self, caller):
        self.caller = caller

    def _answer(self, response):
        assert response.status_code < 500, response.text
        if not response.is_success:
            raise Refused(response.json())
        return response.json()

    def save(self, content, project="shop", **fields):
        """Gives at least `id`, `outcome` and `warnings`."""
        return self._answer(self.caller.post("/observations", {"project": project, "content": content, **fields}))

    def update(self, id, **fields):
        return self._answer(self.caller.patch(f"/observations/{id}", fields))

    def delete(self, id, **options):
        return self._answer(self.caller.delete(f"/observations/{id}", **options))

    def read(self, id):
        """The content."""
        return self._answer(self.caller.get(f"/observations/{id}"))["content"]

    def search(self, query, project="shop", **fields):
        return self._answer(self.caller.post("/search", {"project": project, "query": query, **fields}))

    def context(self, project="shop", **fields):
        """Gives at least `context`, `result_state` and `warnings`."""
        return self._answer(self.caller.get("/context", **({"project": project} if project else {}), **fields))

    def recall(self, kind, project="shop", **fields):
        return self._answer(self.caller.get(f"/recall/{kind}", project=project, **fields))

    def found(self, query, project="shop", **fields):
        return [row["id"] for row in self.search(query, project, **fields)["results"]]

    def in_context(self, project="shop", **fields):
        return [int(id) for id in re.findall(r"^\[#(\d+)\]", self.context(project, **fields)["context"], re.MULTILINE)]


class McpDoor(RestDoor):
    def _call(self, name, /, **arguments):
        result = self.caller.tool(name, **arguments)
        assert result.data.get("code") != "internal_error", result.text
        if result.is_error:
            raise Refused(result.data)
        if result.data.get("ok") is False:  # ztlctl's envelope
            raise Refused({"error": result.data["error"]["message"], "code": result.data["error"]["code"]})
        return result.data

    def save(self, content, project="shop", session=None, **fields):
        return self._call("mem_save", project=project, content=content, session_id=session, **fields)

    def update(self, id, **fields):
        return self._call("mem_update", id=id, **fields)

    def delete(self, id, **options):
        return self._call("mem_delete", id=id, **options)

    def read(self, id):
        return self._call("get_document", content_id=str(id))["data"]["body"]

    def search(self, query, project="shop", **fields):
        return self._call("memory_search", project=project, query=query, **fields)

    def context(self, project="shop", **fields):
        return self._call("mem_context", project=project, **fields)

    def recall(self, kind, project="shop", **fields):
        return self._call(f"recall_{kind}", project=project, **fields)["data"]
