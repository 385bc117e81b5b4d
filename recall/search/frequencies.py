"""How rare each of a query's terms is. Small shelves are read whole and counted; workers keep count for large ones."""

from dataclasses import dataclass

import numpy as np

from memory.models.search_index import TermCount
from recall.search.pool import LABELS, Floats, Pool
from recall.search.query import Query
from recall.search.reach import Reach, as_array

# Up to here, reading every document costs no more than choosing among them.
MOST_READ_WHOLE = 1_500
MOST_TERMS_READ = 400_000
# In a project of three memories, a word that one of them holds would otherwise look common.
_IMAGINED_MEMORIES = 20

_SIZE = f"""
SELECT count(*), coalesce(sum(labels_end), 0) FROM (
    SELECT labels_end FROM memory_searchdocument WHERE shelf = ANY(%(shelves)s::bigint[]) LIMIT {MOST_READ_WHOLE + 1}
) first_ones
"""
_COUNTS = """
SELECT shelf, key, count FROM memory_termcount
WHERE organization_id = %(organization)s AND shelf = ANY(%(shelves)s::bigint[]) AND key = ANY(%(keys)s::bigint[])
"""


@dataclass(frozen=True)
class Frequencies:
    memories: int
    mean_length: float
    # How many memories hold each column of the query.
    holding: Floats

    @property
    def rarity(self) -> Floats:
        """BM25's inverse document frequency."""
        memories = max(self.memories, self.holding.max(initial=0)) + _IMAGINED_MEMORIES
        return np.log1p((memories - self.holding + 0.5) / (self.holding + 0.5))


@dataclass(frozen=True)
class KeptCounts:
    """By shelf, then by key. They lag a little behind the saves."""

    by_shelf: dict[int, dict[int, int]]
    # From the documents themselves, for when the workers have not counted yet.
    sampled_length: float

    def total(self, key: int) -> int:
        return sum(counts.get(key, 0) for counts in self.by_shelf.values())

    @property
    def mean_length(self) -> float:
        memories = self.total(TermCount.MEMORIES)
        return self.total(TermCount.TERMS) / memories if memories > MOST_READ_WHOLE else self.sampled_length


def kept_counts(reach: Reach, query: Query) -> KeptCounts | None:
    """None if the shelves are small enough to read whole."""
    [(memories, terms)] = reach.read(_SIZE)
    if memories <= MOST_READ_WHOLE and terms <= MOST_TERMS_READ:
        return None
    by_shelf: dict[int, dict[int, int]] = {shelf: {} for shelf in reach.shelves}
    keys = [TermCount.MEMORIES, TermCount.TERMS, *query.keys.tolist()]
    for shelf, key, count in reach.read(_COUNTS, {"keys": as_array(keys)}):
        by_shelf[shelf][key] = max(count, 0)
    return KeptCounts(by_shelf, terms / memories)


def frequencies_of(query: Query, pool: Pool, kept: KeptCounts | None) -> Frequencies:
    in_pool = np.count_nonzero(pool.counts.sum(axis=0), axis=0).astype(np.float64)
    if kept is None:
        return Frequencies(len(pool), float(pool.rows["ends"][:, LABELS].sum()) / max(len(pool), 1), in_pool)
    counted = np.bincount(query.columns, [kept.total(key) for key in query.keys.tolist()], query.width)
    return Frequencies(max(kept.total(TermCount.MEMORIES), len(pool)), kept.mean_length, np.maximum(counted, in_pool))
