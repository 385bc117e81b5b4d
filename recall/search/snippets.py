"""Picks the passage of a memory that matches a query. A passage is always a verbatim slice, cut between words."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from memory.text import analysis

ELLIPSIS = "…"

_SENTENCE_START = re.compile(r"[.!?]\s+|[。！？]|\n\s*")
# Cutting next to one of these could change a number: 1,200 or -3.5% or v1.2.3 or 12:30.
_INSIDE_A_WORD = re.compile(r"[0-9A-Za-z_$€£¥%+\-−.,:/]|\d")


class Passage(NamedTuple):
    start: int
    end: int

    def shown(self, text: str) -> str:
        """The slice, with a mark on each side where text was left out."""
        before = ELLIPSIS if text[: self.start].strip() else ""
        after = ELLIPSIS if text[self.end :].strip() else ""
        return before + text[self.start : self.end].strip() + after


def snippet(text: str, weights: Mapping[str, float], size: int, around: float = 0) -> str:
    """At most `size` characters. Where no term matches, the passage begins `around` (0 to 1) the way through."""
    return text if len(text) <= size else best_passage(text, weights, size - 2 * len(ELLIPSIS), around).shown(text)


def best_passage(text: str, weights: Mapping[str, float], size: int, around: float = 0) -> Passage:
    if len(text) <= size:
        return Passage(0, len(text))
    first, last = _densest_stretch(text, weights, size) or (int(around * len(text)),) * 2
    earliest = max(0, last - size, min(first - size // 3, len(text) - size))
    sentence = _SENTENCE_START.search(text, earliest, first) if earliest else None
    start = sentence.end() if sentence else _cut(text, earliest, 1, first + size // 2)
    end = _cut(text, min(len(text), start + size), -1, start + size // 2)
    return Passage(start, end)


def _densest_stretch(text: str, weights: Mapping[str, float], size: int) -> tuple[int, int] | None:
    """The stretch of at most `size` characters whose distinct query terms weigh the most; the earliest of equals."""
    hits = [
        (start, end, term) for start, end, terms in analysis.located_terms(text) for term in terms if term in weights
    ]
    ends = [end for _, end, _ in hits]
    best, best_weight, left = None, 0.0, 0
    inside: Counter[str] = Counter()
    weight = 0.0
    for right, (_, end, term) in enumerate(hits):
        inside[term] += 1
        weight += weights[term] * (inside[term] == 1)
        while left < bisect_left(ends, end, hi=right) and end - hits[left][0] > size:
            dropped = hits[left][2]
            inside[dropped] -= 1
            weight -= weights[dropped] * (inside[dropped] == 0)
            left += 1
        if weight > best_weight + 1e-9:
            best, best_weight = (hits[left][0], min(end, hits[left][0] + size)), weight
    return best


def _cut(text: str, at: int, step: int, limit: int) -> int:
    """The nearest place from `at` towards `limit` that splits no word or number; `at` in an unbroken run."""
    for position in range(at, limit, step):
        if position <= 0 or position >= len(text) or text[position - 1].isspace() or text[position].isspace():
            return position
    for position in range(at, limit, step):
        if not (_INSIDE_A_WORD.match(text[position - 1]) and _INSIDE_A_WORD.match(text[position])):
            return position
    return at
