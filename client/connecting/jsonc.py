"""Edit JSON with comments and trailing commas in place. Text outside the edited value stays as it is, byte for byte.

The Python libraries for this format either drop comments or lay the whole file out anew.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Path = Sequence[str | int]

MAX_DEPTH = 64
BLANK = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
SCALAR = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null')
REST_OF_LINE = re.compile(r"(?:[ \t]+|//[^\r\n]*|/\*[^\n]*?\*/)*+(?=\r?\n)")
CLOSERS = {"{": "}", "[": "]"}


class JsoncError(ValueError):
    pass


@dataclass
class Node:
    start: int
    end: int = 0
    value: Any = None
    children: list["Node"] = field(default_factory=list)
    name: str | int = 0
    """Its key or index in its parent."""
    lead: int = 0
    """Where it starts, its key included."""
    comma: int | None = None


def loads(text: str) -> Any:
    return _parse(text).value


def put(text: str, path: Path, value: Any) -> str:
    """Set a value, making the objects and lists above it. An index past a list's end appends."""
    node = _parse(text)
    for depth, name in enumerate(path):
        if not isinstance(node.value, list if isinstance(name, int) else dict):
            place = ".".join(map(str, path[:depth])) or "the whole file"
            if node.value is None and depth:
                return put(text, path[:depth], _nested(path[depth:], value))
            raise JsoncError(f"{place} should be {'a list' if isinstance(name, int) else 'an object'}")
        child = _child(node, name)
        if child is None:
            return _append(text, node, name, _nested(path[depth + 1 :], value))
        node = child
    if node.value == value:
        return text
    return text[: node.start] + _layout(text, value, _indent_at(text, node.lead)) + text[node.end :]


def remove(text: str, path: Path) -> str:
    """Take a value out, and with it each object or list above that then holds nothing, not even a comment."""
    parent = _find(text, path[:-1])
    node = _child(parent, path[-1]) if parent else None
    if parent is None or node is None:
        return text
    cuts = [(_start_with_line_break(text, node), node.end)]
    if node.comma is not None:
        cuts.append((node.comma, node.comma + 1))
    elif len(parent.children) > 1 and (comma := parent.children[-2].comma) is not None:
        cuts.append((comma, comma + 1))
    for start, end in sorted(cuts, reverse=True):
        text = text[:start] + text[end:]
    parent = _find(text, path[:-1])
    if len(path) > 1 and parent and not text[parent.start + 1 : parent.end - 1].strip():
        return remove(text, path[:-1])
    return text


def _parse(text: str) -> Node:
    root = _read_value(text, _skip(text, 0), 0)
    if (end := _skip(text, root.end)) < len(text):
        raise _error(text, end, "the end of the file")
    return root


def _read_value(text: str, start: int, depth: int) -> Node:
    opener = text[start : start + 1]
    if opener not in CLOSERS:
        return _read_scalar(text, start)
    if depth > MAX_DEPTH:
        raise JsoncError(f"it is nested more than {MAX_DEPTH} deep")
    node, position = Node(start, lead=start), _skip(text, start + 1)
    while not text.startswith(CLOSERS[opener], position):
        if node.children and node.children[-1].comma is None:
            raise _error(text, position, f"a comma or {CLOSERS[opener]}")
        name, value_start = _read_key(text, position) if opener == "{" else (len(node.children), position)
        child = _read_value(text, value_start, depth + 1)
        child.name, child.lead = name, position
        position = _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
        node.children.append(child)
    node.end = position + 1
    node.value = {c.name: c.value for c in node.children} if opener == "{" else [c.value for c in node.children]
    return node


def _read_key(text: str, start: int) -> tuple[str, int]:
    if not text.startswith('"', start):
        raise _error(text, start, "a name in double quotes")
    key = _read_scalar(text, start)
    colon = _skip(text, key.end)
    if not text.startswith(":", colon):
        raise _error(text, colon, "a colon")
    return key.value, _skip(text, colon + 1)


def _read_scalar(text: str, start: int) -> Node:
    match = SCALAR.match(text, start)
    try:
        value = json.loads(match[0] if match else "", strict=False)
    except ValueError:
        raise _error(text, start, "a value") from None
    return Node(start, start + len(match[0] if match else ""), value, lead=start)


def _skip(text: str, position: int) -> int:
    blank = BLANK.match(text, position)
    return blank.end() if blank else position


def _error(text: str, position: int, expected: str) -> JsoncError:
    line = text.count("\n", 0, position) + 1
    return JsoncError(f"line {line} needs {expected}")


def _child(node: Node, name: str | int) -> Node | None:
    """Of a repeated key the last counts, as it does for the agents."""
    return next((child for child in reversed(node.children) if child.name == name), None)


def _find(text: str, path: Path) -> Node | None:
    node: Node | None = _parse(text)
    for name in path:
        node = _child(node, name) if node else None
    return node


def _nested(path: Path, value: Any) -> Any:
    for name in reversed(path):
        value = [value] if isinstance(name, int) else {name: value}
    return value


def _append(text: str, parent: Node, name: str | int, value: Any) -> str:
    label = f"{json.dumps(name)}: " if isinstance(name, str) else ""
    newline, outer = _newline(text), _indent_at(text, parent.lead)
    if not parent.children:
        inner, kept = outer + _indent_unit(text), text[: parent.end - 1].rstrip()
        item = label + _layout(text, value, inner)
        return f"{kept}{newline}{inner}{item}{newline}{outer}{text[parent.end - 1 :]}"
    last = parent.children[-1]
    after = last.end if last.comma is None else last.comma + 1
    separator, trailing_comma = (",", "") if last.comma is None else ("", ",")
    rest = REST_OF_LINE.match(text, after)
    if rest is None:  # the parent closes on this line
        return f"{text[:after]}{separator} {label}{json.dumps(value, ensure_ascii=False)}{trailing_comma}{text[after:]}"
    inner = _indent_at(text, last.lead)
    item = label + _layout(text, value, inner)
    return f"{text[:after]}{separator}{rest[0]}{newline}{inner}{item}{trailing_comma}{text[rest.end() :]}"


def _start_with_line_break(text: str, node: Node) -> int:
    """The break before a value goes with it, unless what follows would then land inside a comment."""
    before = text[: node.lead].rstrip(" \t")
    after = node.comma + 1 if node.comma == node.end else node.end
    if not before.endswith("\n"):
        return len(before)
    if not text[after:].lstrip(" \t").startswith(("\r\n", "\n")):
        return node.lead
    return len(before.removesuffix("\n").removesuffix("\r"))


def _layout(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=_indent_unit(text), ensure_ascii=False).replace("\n", _newline(text) + indent)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent_unit(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
