"""What a query says: its terms and their emphasis, the time that it names, and what must match exactly."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memory.text import analysis
from memory.text.term_keys import Keys, keys_of
from recall.search.periods import Period, period_in

MOST_TERMS = 256
# People put the subject first. A term this far in counts half.
_HALF_EMPHASIS_AT = 15
_LONGEST_EXACT = 500

_QUESTION = re.compile(
    r"(?:what|when|where|which|who|whom|whose|why|how|did|does|is|are|was|were|has|have|can|could|would|should)\b",
    re.IGNORECASE,
)
_ASKS_WHEN = re.compile(r"\s*(?:since )?(?:when|how long)\b", re.IGNORECASE)
_TIME_WORDS = """
yesterday today tonight tomorrow recently ago last next morning night week weekend month year
monday tuesday wednesday thursday friday saturday sunday
"""
_TIME_KEYS = keys_of(analysis.terms(_TIME_WORDS))
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+\b")
_QUOTED = re.compile(r'"([^"\n]{3,})"|“([^”\n]{3,})”')
_SEVERAL_SENTENCES = re.compile(r"[.:]\s+\S+(?:\s+\S+){5}")


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    terms: tuple[str, ...]
    emphasis: NDArray[np.float64]
    file_terms: tuple[str, ...] = ()
    # Further terms that count as the term with the given index.
    synonyms: tuple[tuple[str, int], ...] = ()
    is_question: bool = False
    period: Period | None = None
    # Folded. A memory that holds one of these comes first.
    exact_strings: tuple[str, ...] = ()
    terms_left_out: int = 0

    @property
    def is_vague(self) -> bool:
        return not (self.terms or self.file_terms or self.period)

    @property
    def width(self) -> int:
        """How many columns a table of counts has: the terms, then the files."""
        return len(self.terms) + len(self.file_terms)

    @cached_property
    def keys(self) -> Keys:
        return keys_of([*self.terms, *self.file_terms, *(term for term, _ in self.synonyms)])

    @cached_property
    def cues(self) -> Keys:
        """Words that an answer tends to hold, though the question does not."""
        return _TIME_KEYS if _ASKS_WHEN.match(self.text) else _TIME_KEYS[:0]

    @cached_property
    def name_columns(self) -> list[int]:
        """Those of the words that are capitalised inside a sentence."""
        names = set(analysis.terms(" ".join(_NAME.findall(self.text))))
        return [column for column, term in enumerate(self.terms) if term in names]

    @cached_property
    def columns(self) -> NDArray[np.intp]:
        """The column that each of `keys` is counted in."""
        return np.array([*range(self.width), *(column for _, column in self.synonyms)], dtype=np.intp)


def parse_query(text: str, near_files: Sequence[str], now: datetime) -> Query:
    period = period_in(text, now)
    in_order = analysis.terms(text.replace(period.relative_words, " ") if period and period.relative_words else text)
    counts = Counter(in_order)
    first_at = {term: position for position, term in reversed(list(enumerate(in_order)))}
    terms = tuple(counts)[:MOST_TERMS]
    return Query(
        text=text,
        terms=terms,
        emphasis=np.array([counts[term] ** 0.5 / (1 + first_at[term] / _HALF_EMPHASIS_AT) for term in terms]),
        file_terms=tuple(dict.fromkeys(map(analysis.file_term, near_files))),
        is_question=_is_question(text),
        period=period,
        exact_strings=_exact_strings(text),
        terms_left_out=len(counts) - len(terms),
    )


def folded(text: str) -> str:
    """The form in which exact strings are compared."""
    return " ".join(analysis.fold(text).split())


def _is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？")) or bool(_QUESTION.match(text) and not _SEVERAL_SENTENCES.search(text))


def _exact_strings(text: str) -> tuple[str, ...]:
    """The whole query, unless it is one plain word; and in a question or a short query, whatever is in quotes."""
    strings = [text.strip("\"'`“”?.! ")]
    if _is_question(text) or not _SEVERAL_SENTENCES.search(_QUOTED.sub("", text)):
        strings += [straight or curly for straight, curly in _QUOTED.findall(text)[:4]]
    wanted = (string for string in strings if len(string) <= _LONGEST_EXACT and len(analysis.terms(string)) > 1)
    return tuple(dict.fromkeys(map(folded, wanted)))
