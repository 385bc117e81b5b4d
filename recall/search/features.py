"""The named features of each candidate. Its rank is their weighted sum. Nothing here reads the database."""

from datetime import datetime

import numpy as np

from recall.search.frequencies import Frequencies
from recall.search.periods import Period
from recall.search.pool import CONTENT, DAY, FILES, LABELS, TITLE, Flags, Floats, Pool, Positions, in_microseconds
from recall.search.query import Query

Features = dict[str, Floats]

_K1, _B = 1.2, 0.6
# How much the words of the memories before and after count towards a memory's own. An answer follows its question.
_WINDOW = {-2: 0.25, -1: 0.5, 1: 0.25, 2: 0.12}
# Between these lengths (log of the number of terms), matches go from jottings to explanations.
_TERSE, _THOROUGH = 3.2, 4.7
_MATCHES_JUDGED = 50
# In terms. An answer only needs to be more than a remark.
_FULL_ANSWER, _FULL_ACCOUNT = 20, 200
# What happened on a day is mostly written down in the days after it.
_DAYS_EARLY, _DAYS_LATE = 2, 7


def word_features(query: Query, pool: Pool, frequencies: Frequencies) -> Features:
    """Each is scaled by the query's best value, so that one weight fits long and short queries alike."""
    counts, ends = pool.in_all_sections, pool.rows["ends"]
    # The columns of files count for nothing here.
    is_term = (np.arange(query.width) < len(query.terms)).astype(np.float32)
    rarity = frequencies.rarity * is_term
    worth = rarity * np.append(query.emphasis, np.zeros(len(query.file_terms))).astype(np.float32)
    lengths = ends[:, LABELS] / max(frequencies.mean_length, 1)
    label_lengths = ends[:, LABELS] - ends[:, CONTENT]
    features = {
        "words": _scaled(_bm25(counts, lengths) @ worth),
        "rarest": _scaled(_rarest_held(counts, rarity)),
        "title": _share_of_title(pool, is_term),
        "labels": _scaled(_bm25(pool.counts[LABELS], label_lengths / max(label_lengths.mean(), 1)) @ worth),
        "session": _session_match(pool, is_term),
        # Capped, like the breadth, or a pasted log or a sweeping change would outrank every note.
        "length": np.log1p(np.minimum(ends[:, CONTENT], _FULL_ANSWER if query.is_question else _FULL_ACCOUNT)),
    }
    if query.terms and not query.is_question:
        features["breadth"] = np.log1p(np.minimum(ends[:, FILES] - ends[:, LABELS], 20))
    if query.is_question:
        features["neighbours"] = _scaled(_bm25(_with_neighbours(pool), np.maximum(lengths / 2, 1)) @ rarity)
        features["whole_question"] = coverage(query, pool, frequencies) ** 4
        features["names_a_time"] = pool.has_cue.astype(np.float32)
    return features


def coverage(query: Query, pool: Pool, frequencies: Frequencies) -> Floats:
    """The share of the query that each memory holds, with rare terms counting for more."""
    rarity = frequencies.rarity * (np.arange(query.width) < len(query.terms))
    share: Floats = np.minimum(pool.in_all_sections, 1) @ rarity / max(rarity.sum(), 1e-9)
    return share


def terms_around(query: Query, pool: Pool, at: Positions) -> Flags:
    """Which terms each of these memories holds. An answer may leave a question's words to its neighbours."""
    counts = pool.in_all_sections[:, : len(query.terms)]
    holds: Flags = counts[at] > 0
    for distance in _WINDOW if query.is_question else ():
        positions, exists = pool.shifted(distance)
        holds |= (counts[positions[at]] > 0) & exists[at, None]
    return holds


def file_features(query: Query, pool: Pool, frequencies: Frequencies) -> Features:
    if not query.file_terms:
        return {}
    holds = pool.counts[LABELS, :, len(query.terms) :]
    features = {"files": _scaled(holds @ frequencies.rarity[len(query.terms) :])}
    if not query.terms:
        ends = pool.rows["ends"]
        features["file_focus"] = holds.sum(axis=1) / np.maximum(ends[:, FILES] - ends[:, LABELS], 1)
    return features


def time_features(query: Query, pool: Pool, now: datetime, words: Floats, covered: Floats) -> Features:
    """Age counts where memories are jottings from work in progress, and hardly where they explain things at length.

    It does not count against a memory that holds the whole query: whoever typed that was looking it up.
    """
    created = pool.rows["created"]
    age = np.log1p(np.maximum(in_microseconds(now) - created, 0) / DAY)
    best = np.argpartition(-words, min(_MATCHES_JUDGED, len(words) - 1))[:_MATCHES_JUDGED]
    length = np.log1p(pool.rows["ends"][best, CONTENT]).mean()
    terseness = min(max((_THOROUGH - length) / (_THOROUGH - _TERSE), 0), 1)
    # Measured from the youngest, so that a project at rest ranks as it did on its last day of work.
    features = {"age": age.min() - age}
    if not query.is_question:
        features["fading"] = features["age"] * terseness * (1 - np.square(np.square(covered)))
    return features | ({"date": _nearness_to(query.period, created / DAY)} if query.period else {})


def meaning_features(query: Query, pool: Pool, cosines: Floats) -> Features:
    if not query.is_question:
        return {"meaning": cosines}
    previous, exists = pool.shifted(-1)
    starts, session = pool.sessions
    return {
        "meaning": cosines,
        "previous_meaning": np.where(exists, cosines[previous], cosines),
        "session_meaning": np.maximum.reduceat(cosines, starts)[session],
    }


def _bm25(counts: Floats, relative_lengths: Floats) -> Floats:
    """Without its constant factor, which scaling would take out again."""
    damping = (_K1 * (1 - _B + _B * relative_lengths)).astype(np.float32)
    return counts / (counts + damping[:, None])


def _share_of_title(pool: Pool, is_term: Floats) -> Floats:
    """A memory without a title is its own."""
    ends = pool.rows["ends"]
    has_title = ends[:, TITLE] > 0
    matched = np.where(has_title, pool.counts[TITLE] @ is_term, pool.counts[CONTENT] @ is_term)
    share: Floats = matched / np.maximum(np.where(has_title, ends[:, TITLE], ends[:, CONTENT]), 1)
    return share


def _rarest_held(counts: Floats, rarity: Floats) -> Floats:
    # Turned, because NumPy is quick at the maximum of a few long rows and slow at that of many short ones.
    rarest: Floats = np.ascontiguousarray((np.minimum(counts, 1) * rarity).T).max(axis=0, initial=0)
    return rarest


def _with_neighbours(pool: Pool) -> Floats:
    counts = pool.in_all_sections.copy()
    for distance, share in _WINDOW.items():
        positions, exists = pool.shifted(distance)
        counts += pool.in_all_sections[positions] * (share * exists).astype(np.float32)[:, None]
    return counts


def _session_match(pool: Pool, is_term: Floats) -> Floats:
    """BM25 with each session as one document."""
    starts, session = pool.sessions
    so_far = np.cumsum(pool.in_all_sections, axis=0)[np.append(starts[1:], len(pool)) - 1]
    in_session = np.diff(so_far, axis=0, prepend=np.float32(0))
    lengths = np.bincount(session, pool.rows["ends"][:, LABELS])
    holding = np.minimum(in_session, 1).sum(axis=0)
    rarity = np.log1p((len(starts) - holding + 0.5) / (holding + 0.5)) * is_term
    return _scaled(_bm25(in_session, lengths / max(lengths.mean(), 1)) @ rarity)[session]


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
