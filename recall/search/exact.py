"""Finds the memories that hold an identifier, a path or an error string exactly as it was asked for."""

import re

import numpy as np

from memory.rows import as_array
from memory.text import analysis
from recall.search.features import Features
from recall.search.pool import Floats, Pool
from recall.search.query import Query, folded
from recall.search.reach import Reach

_TEXT = "concat_ws(' | ', title, content, array_to_string(files || tags, ' | '), topic_key, file_name)"
_MOST_CHECKED = 60
_MOST_TERMS_CHECKED = 100_000


def exact_matches(reach: Reach, query: Query, pool: Pool, totals: Floats) -> Features:
    """Only the best of the rows that hold all of a string's words are read."""
    holds = pool.in_all_sections > 0
    column = {term: at for at, term in enumerate(query.terms)}
    likely = np.zeros(len(pool), np.bool_)
    for string in query.exact_strings:
        # Not the whole names: `billing-sync` is in `billing-sync-worker`, which has no such term.
        words = [column[term] for term in analysis.terms(string) if term in column and term.isalnum()]
        likely |= holds[:, words].all(axis=1) & pool.holds_a_term
    at = np.flatnonzero(likely)
    at = at[np.argsort(-totals[at])][:_MOST_CHECKED]
    lengths = pool.rows["ends"][at, -1]
    at = at[np.cumsum(lengths) - lengths < _MOST_TERMS_CHECKED]
    if not len(at):
        return {}
    texts = reach.read(
        f"SELECT wanted.id, {_TEXT} FROM unnest(%(ids)s::bigint[]) wanted (id) {reach.observation('wanted.id')}",
        {"ids": as_array(pool.ids[at].tolist())},
    )
    pattern = re.compile("|".join(rf"(?<![a-z0-9]){re.escape(each)}(?![a-z0-9])" for each in query.exact_strings))
    matching = [row_id for row_id, text in texts if pattern.search(folded(text))]
    return {"exact": np.isin(pool.ids, matching).astype(np.float64)} if matching else {}
