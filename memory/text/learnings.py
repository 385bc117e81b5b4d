"""Finding the items under a "Key Learnings" heading in an agent's output, as engram's passive capture does."""

import re

MIN_CHARACTERS, MIN_WORDS = 20, 4

_HEADING = re.compile(r"#{1,6}[ \t]")
_LEARNINGS = re.compile(r"#{2,3}[ \t]++(?:(?:key[ \t]++)?learnings?|aprendizajes(?:[ \t]++clave)?)[ \t]*+:?", re.I)
_NUMBERED = re.compile(r"\d{1,9}[.)][ \t]++(.+)")
_BULLET = re.compile(r"[-*+][ \t]++(.+)")
# Code comes first, so that the marks inside it stay. An underscore within a name, and `a * b`, are no marks.
_MARKED = re.compile(
    r"`([^`]++)`"
    r"|(?<![\w*])\*{1,3}+(?=\S)([^*]++)(?<=\S)\*{1,3}+(?!\w)"
    r"|\*\*([^*]++)\*\*"
    r"|(?<!\w)_(?=\S)([^_]++)(?<=\S)_(?!\w)"
)


def learnings_in(text: str) -> list[str]:
    """The items of the last such section that has any."""
    for lines in reversed(_sections(text)):
        if items := _items(lines, _NUMBERED) or _items(lines, _BULLET):
            return items
    return []


def _sections(text: str) -> list[list[str]]:
    sections: list[list[str]] = []
    is_inside = False
    for line in map(str.strip, text.removeprefix("\ufeff").splitlines()):
        if _HEADING.match(line):
            is_inside = bool(_LEARNINGS.fullmatch(line))
            sections += [[]] if is_inside else []
        elif is_inside:
            sections[-1].append(line)
    return sections


def _items(lines: list[str], pattern: re.Pattern[str]) -> list[str]:
    items = (" ".join(_plain(match[1]).split()) for line in lines if (match := pattern.fullmatch(line)))
    return [item for item in items if len(item) >= MIN_CHARACTERS and len(item.split()) >= MIN_WORDS]


def _plain(text: str) -> str:
    return _MARKED.sub(lambda match: match[1] or _plain(match[2] or match[3] or match[4]), text)
