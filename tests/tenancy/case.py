"""How a route or tool is called for the boundary test.

Strings in a path or body may name ids of the victim's world, such as "{observation}". The world has the project
`shop`, whose session `vendor-talks` holds a memory about heron-55; `prepare` may add to it, and returns further ids.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    method: str  # or "tool"
    target: str  # a path as `Caller` takes it, or a tool's name
    body: Any = None
    writes: bool = False
    # It needs no key.
    is_public: bool = False
    # It concerns no single project, so a key for another project may succeed.
    spans_organization: bool = False
    prepare: Callable = lambda owner, ids: {}
    # Further arguments for httpx, such as `files`.
    options: dict | None = None

    def __str__(self):
        return f"{self.method} {self.target}"


def route(line, body=None, **more):
    """`route("PATCH /observations/{observation}", {"title": "x"})`. All but GET write, unless `writes=False`."""
    method, path = line.split()
    return Case(method, path, body, **({"writes": method != "GET"} | more))


def tool(name, arguments=None, **more):
    """The tool's scope says whether it writes. It is called at /mcp?project=shop."""
    return Case("tool", name, arguments or {}, **more)
