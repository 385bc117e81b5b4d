"""What changed between two texts of a memory, word by word."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

import orjson

from memory.models.observations import TEXT_FIELDS, ObservationText

# Matching takes quadratic time. Past this many words it goes by lines, and past this many lines not at all.
MOST_MATCHED = 1_000
_WORDS = re.compile(r"\w+ ?|\W")


class Piece(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


@dataclass(frozen=True)
class FieldChange:
    label: str
    pieces: list[Piece]


def changes_between(old: ObservationText, new: ObservationText) -> list[FieldChange]:
    texts = ((field, _as_text(getattr(old, field)), _as_text(getattr(new, field))) for field in TEXT_FIELDS)
    return [
        FieldChange(field.replace("_", " ").capitalize(), compare(before, after))
        for field, before, after in texts
        if before != after
    ]


def compare(old: str, new: str) -> list[Piece]:
    before, after = _WORDS.findall(old), _WORDS.findall(new)
    start = _shared_start(before, after)
    end = _shared_start(before[start:][::-1], after[start:][::-1])
    pieces = [
        Piece("same", "".join(before[:start])),
        *_matched(before[start : len(before) - end], after[start : len(after) - end]),
        Piece("same", "".join(before[len(before) - end :])),
    ]
    return [piece for piece in pieces if piece.text]


def _shared_start(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))


def _matched(before: list[str], after: list[str]) -> list[Piece]:
    if max(len(before), len(after)) > MOST_MATCHED:
        before, after = ("".join(words).splitlines(keepends=True) for words in (before, after))
    if max(len(before), len(after)) > MOST_MATCHED:
        before, after = ["".join(before)], ["".join(after)]
    pieces = []
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        old, new = "".join(before[old_start:old_end]), "".join(after[new_start:new_end])
        pieces += [Piece("same", old)] if change == "equal" else [Piece("removed", old), Piece("added", new)]
    return pieces


def _as_text(value: str | list[str] | dict[str, object]) -> str:
    if isinstance(value, dict):
        return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS).decode() if value else ""
    return value if isinstance(value, str) else "\n".join(value)
