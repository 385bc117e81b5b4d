"""Chooses the candidates of a large shelf: by the query's rarest terms, by recency, and around the best so far.

Visibility and the filters apply before every cut-off here.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from memory.models.search_index import TermCount
from memory.text.term_keys import lexemes
from recall.search.frequencies import MOST_READ_WHOLE, MOST_TERMS_READ, KeptCounts
from recall.search.pool import DOCUMENT, Pool, by_id, read_pool
from recall.search.query import Query
from recall.search.reach import Reach, as_array

# Terms that occur together do so about this much more often than chance would have it.
_CORRELATION = 4
# How many postings the index may walk for each row of the budget, to find rows that hold two common terms.
_POSTINGS_A_ROW = 12
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Budget:
    matching: int  # rows found by their terms
    recent: int  # the latest rows, whatever they hold
    anchors: int  # the best rows, whose neighbours are read
    nearest: int  # rows found by meaning
    compared: int  # the best rows, whose meaning is compared


def whole_shelves(reach: Reach, query: Query) -> Pool:
    part = f"""(SELECT * FROM memory_searchdocument WHERE shelf = ANY(%(shelves)s::bigint[]) OFFSET 0) d
        {reach.observation("d.observation_id")}"""
    return read_pool(reach, query, [part], {})


def candidates(reach: Reach, query: Query, kept: KeptCounts, budget: Budget, ids: Collection[int], wanted: int) -> Pool:
    """Rows that hold the query's terms, the latest rows, those of the time that it names, and those with `ids`."""
    most_rows = max(2 * wanted, int(MOST_TERMS_READ / max(kept.mean_length, 1)))
    matching, recent = min(budget.matching, most_rows), min(budget.recent, most_rows)
    parameters: dict[str, Any] = {"ids": as_array(ids), "recent": max(wanted, recent // len(reach.shelves))}
    parts = [by_id(reach), *_latest(reach, "true")]
    if query.period:
        parameters["start"], parameters["end"] = _latest_span(query)
        parts += _latest(reach, "created_at >= %(start)s AND created_at < %(end)s")
    if not query.width:
        return read_pool(reach, query, parts, parameters)

    memories = kept.total(TermCount.MEMORIES)
    most = min(3 * matching, most_rows)
    if memories > MOST_READ_WHOLE:
        selective = [
            _selective_query(
                shelf, query, counts, max(wanted, matching * counts.get(TermCount.MEMORIES, 0) // memories)
            )
            for shelf, counts in kept.by_shelf.items()
        ]
        parts.append(_best_matching(reach))
        parameters |= {"queries": selective, "most": most}
    pool = read_pool(reach, query, parts, parameters)
    # The rare terms may all lie outside the filters, or not be counted yet. Then any term will do.
    if memories <= MOST_READ_WHOLE or np.count_nonzero(pool.counts.sum(axis=(0, 2))) < 3 * wanted:
        any_term = [" | ".join(lexemes(shelf, query.keys.tolist())) for shelf in reach.shelves]
        pool = pool.joined(read_pool(reach, query, [_best_matching(reach)], {"queries": any_term, "most": most}))
    return pool


def neighbours(reach: Reach, query: Query, anchors: Collection[int]) -> Pool:
    """The rows just before and after these in their sessions."""
    parts = [
        f"""unnest(%(ids)s::bigint[]) wanted (id)
        CROSS JOIN LATERAL (SELECT * FROM memory_observation WHERE id = wanted.id OFFSET 0) anchor
        CROSS JOIN LATERAL (
            SELECT * FROM (
                SELECT * FROM memory_observation
                WHERE session_id = anchor.session_id AND (created_at, id) {side} (anchor.created_at, anchor.id)
                ORDER BY created_at {order}, id {order} LIMIT {10 * _NEIGHBOURS}
            ) memory_observation WHERE {reach.condition} LIMIT {_NEIGHBOURS}
        ) memory_observation {DOCUMENT}"""
        for side, order in (("<", "DESC"), (">", "ASC"))
    ]
    return read_pool(reach, query, parts, {"ids": as_array(anchors)})


def _latest(reach: Reach, during: str) -> list[str]:
    shelves = {"project_id = place": "%(projects)s::bigint[]", "owner_id = place": "ARRAY[%(member)s::bigint]"}
    return [
        f"""unnest({places}) place CROSS JOIN LATERAL (
            SELECT * FROM memory_observation WHERE {on_shelf} AND {during} AND {reach.condition}
            ORDER BY created_at DESC LIMIT %(recent)s
        ) memory_observation {DOCUMENT}"""
        for on_shelf, places in list(shelves.items())[: 2 if reach.member_id else 1]
    ]


def _latest_span(query: Query) -> tuple[datetime, datetime]:
    assert query.period is not None
    return query.period.spans[0]


def _best_matching(reach: Reach) -> str:
    """Within the budget, all that match. Past it, those that hold the most terms, then the latest."""
    return f"""(
        WITH found AS NOT MATERIALIZED (
            SELECT d.observation_id, d.title_end, d.content_end, d.labels_end, d.keys, d.lexemes, asked,
                memory_observation.id, memory_observation.session_id, memory_observation.created_at,
                memory_observation.replaced_by_id, memory_observation.feedback
            FROM unnest(%(queries)s::tsquery[]) asked
            CROSS JOIN LATERAL (SELECT * FROM memory_searchdocument WHERE lexemes @@ asked OFFSET 0) d
            {reach.observation("d.observation_id")}
        ), first_ones AS MATERIALIZED (
            SELECT id, session_id, created_at, replaced_by_id, feedback, title_end, content_end, labels_end, keys
            FROM found LIMIT %(most)s
        )
        SELECT * FROM first_ones WHERE (SELECT count(*) FROM first_ones) < %(most)s
        UNION ALL (
            SELECT id, session_id, created_at, replaced_by_id, feedback, title_end, content_end, labels_end, keys
            FROM found WHERE (SELECT count(*) FROM first_ones) = %(most)s
            ORDER BY ts_rank(lexemes, regexp_replace(asked::text, '&', '|', 'g')::tsquery) DESC, created_at DESC
            LIMIT %(most)s
        )
    ) memory_observation CROSS JOIN LATERAL (
        SELECT memory_observation.title_end, memory_observation.content_end, memory_observation.labels_end,
            memory_observation.keys
    ) d"""


def _selective_query(shelf: int, query: Query, counts: Mapping[int, int], rows: int) -> str:
    """A tsquery that about `rows` memories match: any rare term, any two of the next rarest, or all the terms."""
    keys = query.keys.tolist()
    name = dict(zip(keys, lexemes(shelf, keys), strict=True))
    emphasis = np.append(query.emphasis, np.ones(len(query.file_terms)))[query.columns]
    # A term that the query stresses is worth reading more rows for.
    by_worth = sorted(range(len(keys)), key=lambda at: counts.get(keys[at], 0) / emphasis[at])
    clauses, common, left = [], [], rows
    for key in (keys[at] for at in by_worth):
        if counts.get(key, 0) <= left:
            clauses.append(name[key])
            left -= counts.get(key, 0)
        else:
            common.append(key)
    if common:
        paired = _pairable(common, counts, left + rows // 2, _POSTINGS_A_ROW * rows)
        for at, key in enumerate(paired[:-1]):
            clauses.append(f"{name[key]} & ({' | '.join(name[other] for other in paired[at + 1 :])})")
        if len(common) == len(keys) and len(paired) < 2:
            clauses.append(" & ".join(name[key] for key in keys[: len(query.terms)] or keys))
    return " | ".join(clauses)


def _pairable(keys: Sequence[int], counts: Mapping[int, int], rows: int, postings: int) -> list[int]:
    """The first of the keys, for as long as few enough memories are likely to hold two of them."""
    chosen: list[int] = []
    walked, expected = 0, 0.0
    for key in keys:
        expected += _CORRELATION * walked * counts[key] / max(counts.get(TermCount.MEMORIES, 0), 1)
        walked += counts[key]
        if expected > rows or walked > postings:
            break
        chosen.append(key)
    return chosen
