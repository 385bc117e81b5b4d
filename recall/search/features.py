"""The named features of each candidate. Its rank is their weighted sum. Nothing here reads the database."""

from datetime import datetime

import numpy as np

from recall.search.frequencies import Frequencies
from recall.search.periods import Period
from recall.search.pool import CONTENT, DAY, FILES, LABELS, TITLE, Floats, Pool, in_microseconds
from recall.search.query import Query

Features = dict[str, Floats]

_K1, _B = 1.2, 0.6
# How much the words of the memories before and after count towards a memory's own. An answer follows its question.
_WINDOW = {-2: 0.25, -1: 0.5, 1: 0.25, 2: 0.12}
# Between these lengths (log of the number of terms), matches go from jottings to explanations.
_TERSE, _THOROUGH = 3.5, 4.5
_MATCHES_JUDGED = 50
# What happened on a day is mostly written down in the days after it.
_DAYS_EARLY, _DAYS_LATE = 2, 7


def word_features(query: Query, pool: Pool, frequencies: Frequencies) -> Features:
    """Each is scaled by the query's best value, so that one weight fits long and short queries alike."""
    terms = len(query.terms)
    by_section = pool.counts[:, :, :terms]
    counts, ends = by_section.sum(axis=0), pool.rows["ends"]
    rarity = frequencies.rarity[:terms]
    worth = rarity * query.emphasis
    in_window = counts.copy()
    for distance, share in _WINDOW.items():
        positions, exists = pool.shifted(distance)
        in_window += counts[positions] * (share * exists).astype(np.float32)[:, None]
    label_lengths = ends[:, LABELS] - ends[:, CONTENT]
    return {
        "words": _scaled(_bm25(counts, ends[:, LABELS] / max(frequencies.mean_length, 1)) @ worth),
        "rarest": _scaled(((counts > 0) * rarity).max(axis=1, initial=0)),
        "title": by_section[TITLE].sum(axis=1) / np.maximum(ends[:, TITLE], 1),
        "labels": _scaled(_bm25(by_section[LABELS], label_lengths / max(label_lengths.mean(), 1)) @ worth),
        "neighbours": _scaled(_bm25(in_window, np.ones(len(pool))) @ rarity),
        "session": _session_match(pool, counts),
        # Capped, or a pasted log would outrank every note.
        "length": np.log1p(ends[:, CONTENT].clip(max=200)),
    }


def coverage(query: Query, pool: Pool, frequencies: Frequencies) -> Floats:
    """The share of the query that each memory holds, with rare terms counting for more."""
    rarity = frequencies.rarity[: len(query.terms)]
    share: Floats = (pool.counts[:, :, : len(query.terms)].sum(axis=0) > 0) @ rarity / max(rarity.sum(), 1e-9)
    return share


def file_features(query: Query, pool: Pool, frequencies: Frequencies) -> Features:
    if not query.file_terms:
        return {}
    ends = pool.rows["ends"]
    files = ends[:, FILES] - ends[:, LABELS]
    holds = pool.counts[LABELS, :, len(query.terms) :]
    rarity = frequencies.rarity[len(query.terms) :]
    return {
        "files": _scaled(holds @ rarity),
        "file_focus": holds.sum(axis=1) / np.maximum(files, 1),
    }


def time_features(query: Query, pool: Pool, now: datetime, words: Floats, covered: Floats) -> Features:
    """Age counts where memories are jottings from work in progress, and hardly where they explain things at length.

    It does not count against a memory that holds the whole query: whoever typed that was looking it up.
    """
    created = pool.rows["created"]
    age = np.log1p((in_microseconds(now) - created).clip(min=0) / DAY)
    best = np.argsort(-words)[:_MATCHES_JUDGED]
    length = np.log1p(pool.rows["ends"][best, CONTENT]).mean()
    terseness = np.clip((_THOROUGH - length) / (_THOROUGH - _TERSE), 0, 1)
    # Measured from the youngest, so that a project at rest ranks as it did on its last day of work.
    features = {"age": age.min() - age, "fading": (age.min() - age) * terseness * (1 - covered**4)}
    return features | ({"date": _nearness_to(query.period, created / DAY)} if query.period else {})


def meaning_features(pool: Pool, cosines: Floats) -> Features:
    previous, exists = pool.shifted(-1)
    starts, session = _sessions(pool)
    return {
        "meaning": cosines,
        "previous_meaning": np.where(exists, cosines[previous], cosines),
        "session_meaning": np.maximum.reduceat(cosines, starts)[session],
    }


def _bm25(counts: Floats, relative_lengths: Floats) -> Floats:
    damping = (_K1 * (1 - _B + _B * relative_lengths)).astype(np.float32)
    return counts * (_K1 + 1) / (counts + damping[:, None])


def _session_match(pool: Pool, counts: Floats) -> Floats:
    """BM25 with each session as one document."""
    starts, session = _sessions(pool)
    in_session = np.add.reduceat(counts, starts)
    lengths = np.add.reduceat(pool.rows["ends"][:, LABELS], starts)
    holding = np.count_nonzero(in_session, axis=0)
    rarity = np.log1p((len(starts) - holding + 0.5) / (holding + 0.5))
    return _scaled(_bm25(in_session, lengths / max(lengths.mean(), 1)) @ rarity)[session]


def _sessions(pool: Pool) -> tuple[np.typing.NDArray[np.intp], np.typing.NDArray[np.intp]]:
    """Where each session starts in the pool, and which of them each row is in."""
    is_first = np.diff(pool.rows["session"], prepend=0) != 0
    return np.flatnonzero(is_first), np.cumsum(is_first) - 1


def _nearness_to(period: Period, days: Floats) -> Floats:
    nearness = np.zeros(len(days))
    for start, end in period.spans:
        early = (in_microseconds(start) / DAY - days).clip(min=0) / _DAYS_EARLY
        late = (days - in_microseconds(end) / DAY).clip(min=0) / _DAYS_LATE
        nearness = np.maximum(nearness, np.where(early + late > 0, 0.9, 1) * np.exp(-early - late))
    return nearness


def _scaled(values: Floats) -> Floats:
    scaled: Floats = values / max(float(values.max()), 1e-9)
    return scaled
