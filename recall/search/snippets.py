"""Picks the passage of a memory that matches a query. A passage is always a verbatim slice, cut between words."""

import re
from collections.abc import Collection, Mapping
from operator import itemgetter
from typing import NamedTuple

from memory.text import analysis

ELLIPSIS = "…"

_SENTENCE_START = re.compile(r"[.!?]\s+|[。！？]|\n\s*")
# A term that is all over a text does not tell where to look.
_MOST_OF_A_TERM = 200
_ENDING = re.compile(r"[a-z]{0,8}+(?![a-z])")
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
    hits = _occurrences(text, weights)
    best, best_weight, left = None, 0.0, 0
    inside = dict.fromkeys(weights, 0)
    weight = 0.0
    for _, end, term in hits:
        inside[term] += 1
        weight += weights[term] * (inside[term] == 1)
        while hits[left][1] < end and end - hits[left][0] > size:
            dropped = hits[left][2]
            inside[dropped] -= 1
            weight -= weights[dropped] * (inside[dropped] == 0)
            left += 1
        if weight > best_weight + 1e-9:
            best, best_weight = (hits[left][0], min(end, hits[left][0] + size)), weight
    return best


def _occurrences(text: str, terms: Collection[str]) -> list[tuple[int, int, str]]:
    """Where each term starts and ends, in order. Looking for their stems is ten times faster than analysing a text."""
    plain = analysis.fold(text)
    if len(plain) != len(text):
        return [(start, end, term) for start, end, its in analysis.located_terms(text) for term in its if term in terms]
    found: list[tuple[int, int, str]] = []
    for term in terms:
        # Stemming turns `query` into `queri`, and `hoping` into `hope`.
        stem = term[:-1] if len(term) > 3 and term.endswith(("i", "e")) else term
        start, enough = plain.find(stem), len(found) + _MOST_OF_A_TERM
        while start >= 0 and len(found) < enough:
            end = start + len(stem)
            if not stem.isascii():
                found.append((start, end, term))
            elif not (start and text[start].islower() and text[start - 1].isalpha() and text[start - 1].isascii()):
                ending = _ENDING.match(text, end)
                if ending and len(ending[0]) <= len(stem) + 1:
                    found.append((start, ending.end(), term))
            start = plain.find(stem, end)
    return sorted(found, key=itemgetter(1))


def _cut(text: str, at: int, step: int, limit: int) -> int:
    """The nearest place from `at` towards `limit` that splits no word or number; `at` in an unbroken run."""
    for position in range(at, limit, step):
        if position <= 0 or position >= len(text) or text[position - 1].isspace() or text[position].isspace():
            return position
    for position in range(at, limit, step):
        if not (_INSIDE_A_WORD.match(text[position - 1]) and _INSIDE_A_WORD.match(text[position])):
            return position
    return at
