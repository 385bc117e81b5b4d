"""The `semantic` source: memories whose passages lie near the query in meaning."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from memory.models.search_index import Embedding
from recall.embedding.encoder import Vector, as_literal, model_key
from recall.search.pool import Floats, Positions
from recall.search.reach import Reach, as_array

# pgvector's `<#>` is the negated inner product, which for unit vectors is the negated cosine.
# Where a column has `+ 0`, that keeps the planner off its index.
_PASSAGES = """
SELECT observation_id, passage, vector <#> %(vector)s::halfvec AS distance FROM memory_embedding
WHERE {which}
"""
_ON_SHELVES = "shelf = ANY(%(shelves)s::bigint[]) AND model = %(model)s"
_GRAPH_VECTOR = f"subvector(vector, 1, {Embedding.GRAPH_DIMENSIONS})::halfvec({Embedding.GRAPH_DIMENSIONS})"
# The walk goes on past rows that the filters drop. Where it gives up, an exact scan takes over.
_GRAPH_SETTINGS = """
SET LOCAL enable_sort = off; SET LOCAL hnsw.ef_search = {width}; SET LOCAL hnsw.iterative_scan = relaxed_order;
SET LOCAL hnsw.max_scan_tuples = 3000;
"""
_HAS_GRAPH = f"SELECT FROM memory_embedding WHERE {_ON_SHELVES} AND in_graph"
_IN_GRAPH = f"in_graph AND model + 0 = %(model)s AND shelf + 0 = ANY(%(shelves)s::bigint[]) AND EXISTS ({_HAS_GRAPH})"


@dataclass
class Closeness:
    """The cosine between a query and each memory compared so far, by its best passage."""

    reach: Reach
    vector: Vector
    cosines: dict[int, float] = field(default_factory=dict)
    # How far through a memory (0 to 1) its best passage begins.
    nearest_at: dict[int, float] = field(default_factory=dict)
    # Asked for, but not embedded yet.
    missing: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._parameters = {"vector": as_literal(self.vector), "model": model_key()}

    def of(self, ids: Positions) -> Floats:
        """NaN where a memory has not been compared."""
        return np.array([self.cosines.get(each, np.nan) for each in ids.tolist()])

    def compare_all(self, ids: Iterable[int]) -> None:
        """For shelves that are read whole. Only `ids`, which are the rows within reach, are kept."""
        self._compare(set(ids), _ON_SHELVES)

    def compare(self, ids: Iterable[int]) -> None:
        if wanted := set(ids) - self.cosines.keys() - self.missing:
            self._compare(wanted, "observation_id = ANY(%(ids)s::bigint[]) AND model + 0 = %(model)s")

    def nearest(self, count: int) -> Collection[int]:
        """The ids of about `count` memories within reach that lie nearest."""
        exact = _PASSAGES.format(which=f"{_ON_SHELVES} AND NOT in_graph") + "ORDER BY distance"
        walk = _PASSAGES.format(which=_IN_GRAPH) + f"ORDER BY {_GRAPH_VECTOR} <#> %(graph_vector)s::halfvec"
        parameters = {
            **self._parameters,
            "graph_vector": as_literal(self.vector[: Embedding.GRAPH_DIMENSIONS]),
            "count": count,
        }
        rows = self.reach.read(
            f"""{self._first(exact, "false")} UNION ALL {self._first(walk, "true")}
            UNION ALL SELECT 0, 0, 0, NULL WHERE EXISTS ({_HAS_GRAPH})""",
            parameters,
            _GRAPH_SETTINGS.format(width=count),
        )
        has_graph = any(in_graph is None for *_, in_graph in rows)
        rows = [row for row in rows if row[3] is not None]
        if has_graph and sum(in_graph for *_, in_graph in rows) < count:
            rows += self.reach.read(self._exactly_within_reach(), parameters)
        rows = sorted(rows, key=itemgetter(2))[:count]
        return {row[0] for row in rows}

    def _first(self, passages: str, in_graph: str) -> str:
        return f"""(
            SELECT e.observation_id, e.passage, e.distance, {in_graph} FROM ({passages} OFFSET 0) e
            {self.reach.observation("e.observation_id")} LIMIT %(count)s
        )"""

    def _exactly_within_reach(self) -> str:
        # The walk gave up, so few of the graph's rows are within reach: start from those.
        passages = _PASSAGES.format(which="observation_id = memory_observation.id AND model + 0 = %(model)s")
        return f"""
            SELECT e.* FROM memory_observation CROSS JOIN LATERAL ({passages} OFFSET 0) e
            WHERE {self.reach.condition} ORDER BY distance LIMIT %(count)s
        """

    def _compare(self, ids: set[int], which: str) -> None:
        rows = self.reach.read(_PASSAGES.format(which=which), {**self._parameters, "ids": as_array(ids)})
        passages = Counter(row[0] for row in rows)
        for row_id, passage, distance in sorted(rows, key=itemgetter(2), reverse=True):
            if row_id in ids:
                self.cosines[row_id], self.nearest_at[row_id] = -distance, passage / passages[row_id]
        self.missing |= ids - self.cosines.keys()
