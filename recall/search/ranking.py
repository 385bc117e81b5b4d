"""One pass of a search: gather candidates from the sources, compute their features, and order them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from recall.search import lexical
from recall.search.exact import exact_matches
from recall.search.features import Features, coverage, file_features, meaning_features, time_features, word_features
from recall.search.frequencies import Frequencies, KeptCounts, frequencies_of, kept_counts
from recall.search.lexical import Budget
from recall.search.pool import Flags, Floats, Pool, Positions
from recall.search.query import Query
from recall.search.reach import Reach
from recall.search.replacements import replacement_shifts, with_replacements
from recall.search.request import BALANCED, DEEP, FAST, LEXICAL, RELATED, SEMANTIC
from recall.search.semantic import Closeness
from recall.search.weights import source_of, weigh

BUDGETS = {
    FAST: Budget(matching=1200, recent=150, anchors=20, nearest=40, compared=100),
    BALANCED: Budget(matching=1200, recent=150, anchors=20, nearest=40, compared=120),
    DEEP: Budget(matching=6000, recent=600, anchors=80, nearest=200, compared=500),
}
# Unrelated texts reach about 0.2 with all-MiniLM-L6-v2, and two texts in a language it does not know, far more.
_NEAR_ENOUGH = 0.3
_NEARLY_THE_BEST = 0.7


@dataclass(frozen=True, kw_only=True)
class Pass:
    """What one pass is asked to do."""

    reach: Reach
    query: Query
    now: datetime
    mode: str
    limit: int
    uses_words: bool = True
    closeness: Closeness | None = None
    source_weights: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Ranking:
    asked: Pass
    pool: Pool
    frequencies: Frequencies
    coverage: Floats
    features: Features

    @property
    def query(self) -> Query:
        return self.asked.query

    def plus(self, features: Features) -> "Ranking":
        return replace(self, features=self.features | features)

    @cached_property
    def contributions(self) -> Features:
        added = weigh(self.query, self.features, self.asked.source_weights)
        if self.pool.rows["replaced_by"].any():
            added["replacement"] = replacement_shifts(self.pool, _sum(added, len(self.pool)), self._matches)
        return added

    @cached_property
    def totals(self) -> Floats:
        return _sum(self.contributions, len(self.pool))

    @cached_property
    def found_by(self) -> dict[str, Flags]:
        """Which rows each source offers as results. The rest of the pool is only their context."""
        nothing = np.zeros(len(self.pool), np.bool_)
        found = dict.fromkeys((LEXICAL, SEMANTIC, RELATED), nothing)
        if "words" in self.features:
            found[LEXICAL] = self.pool.counts.sum(axis=(0, 2)) > 0
            if self.query.is_question:
                # "Redis, as it happens." answers the memory before it, and holds none of the question's words.
                previous, exists = self.pool.shifted(-1)
                found[LEXICAL] = found[LEXICAL] | (exists & (self.coverage[previous] >= 0.5))
        if "date" in self.features and (not self.query.terms or self.query.is_question):
            found[LEXICAL] = found[LEXICAL] | (self.features["date"] == 1)
        if "meaning" in self.features:
            cosines = self.features["meaning"]
            found[SEMANTIC] = cosines >= max(_NEAR_ENOUGH, _NEARLY_THE_BEST * cosines.max())
        if "close_reading" in self.features:
            found[RELATED] = self.features["close_reading"] > 0
        return found

    @cached_property
    def order(self) -> Positions:
        """The positions of the results in the pool, best first; of equals, the latest."""
        shown = self._matches | (self.contributions.get("replacement", 0) > 0)
        at = np.flatnonzero(shown & ~np.isin(self.pool.ids, list(self.asked.reach.excluded_ids)))
        return at[np.lexsort((-self.pool.ids[at], -self.pool.rows["created"][at], -self.totals[at]))]

    @cached_property
    def _matches(self) -> Flags:
        return self.found_by[LEXICAL] | self.found_by[SEMANTIC]

    def best_ids(self, count: int) -> list[int]:
        ids: list[int] = self.pool.ids[self.order[:count]].tolist()
        return ids

    def term_weights(self) -> dict[str, float]:
        """For snippets."""
        rarity = self.frequencies.rarity.tolist()
        return dict(zip(self.query.terms, rarity, strict=False)) | {
            term: rarity[column] for term, column in self.query.synonyms
        }

    def sources_of(self, position: int) -> list[str]:
        """Those that found the row, the one that added most first."""
        added = dict.fromkeys(self.found_by, 0.0)
        for name, values in self.contributions.items():
            if source := source_of(name):
                added[source] += values[position]
        finders = [source for source, found in self.found_by.items() if found[position]]
        return sorted(finders, key=lambda source: -added[source]) or [LEXICAL]


def rank(asked: Pass) -> Ranking:
    reach, query, closeness = asked.reach, asked.query, asked.closeness
    kept = kept_counts(reach, query)
    if kept is None:
        ranking = _by_words(asked, lexical.whole_shelves(reach, query), kept)
        if closeness and not closeness.cosines:
            closeness.compare_all(ranking.pool.ids.tolist())
    else:
        ranking = _rank_large_shelves(asked, kept)
    if not len(ranking.pool):
        return ranking
    if closeness and closeness.cosines:
        ranking = ranking.plus(meaning_features(ranking.pool, _cosines(ranking, closeness)))
    if asked.uses_words and query.exact_strings:
        ranking = ranking.plus(exact_matches(reach, query, ranking.pool, ranking.totals))
    return ranking


def _rank_large_shelves(asked: Pass, kept: KeptCounts) -> Ranking:
    reach, query, closeness, budget = asked.reach, asked.query, asked.closeness, BUDGETS[asked.mode]
    wanted = asked.limit + len(reach.excluded_ids)
    nearest = closeness.nearest(max(budget.nearest, min(wanted, 500))) if closeness else ()
    pool = lexical.candidates(reach, query, kept, budget, nearest, wanted)
    if not len(pool):
        return _by_words(asked, pool, kept)
    anchors = _by_words(asked, pool, kept).best_ids(budget.anchors)
    pool = with_replacements(reach, query, pool.joined(lexical.neighbours(reach, query, anchors)))
    ranking = _by_words(asked, pool, kept)
    if closeness:
        best = ranking.order[: max(budget.compared, 2 * asked.limit)]
        previous, exists = pool.shifted(-1)
        closeness.compare([*nearest, *pool.ids[best].tolist(), *pool.ids[previous[best][exists[best]]].tolist()])
    return ranking


def _by_words(asked: Pass, pool: Pool, kept: KeptCounts | None) -> Ranking:
    query, frequencies = asked.query, frequencies_of(asked.query, pool, kept)
    if not len(pool):
        return Ranking(asked, pool, frequencies, np.zeros(0), {})
    words, covered = word_features(query, pool, frequencies), coverage(query, pool, frequencies)
    features = {
        **(words if asked.uses_words else {}),
        **file_features(query, pool, frequencies),
        **time_features(query, pool, asked.now, words["words"], covered),
        "feedback": pool.rows["feedback"].clip(-1, 1),
    }
    return Ranking(asked, pool, frequencies, covered, features)


def _cosines(ranking: Ranking, closeness: Closeness) -> Floats:
    """A memory saved a moment ago has no vector yet. It borrows that of the row at its rank by words."""
    cosines = closeness.of(ranking.pool.ids)
    known = np.sort(cosines[~np.isnan(cosines)])[::-1]
    if not len(known):
        return np.zeros(len(cosines))
    if closeness.missing:
        waiting = np.isin(ranking.pool.ids[ranking.order], list(closeness.missing))
        cosines[ranking.order[waiting]] = np.maximum(
            known[np.flatnonzero(waiting).clip(max=len(known) - 1)], 0.6 * ranking.coverage[ranking.order[waiting]]
        )
    return np.nan_to_num(cosines, nan=min(known[-1], _NEAR_ENOUGH / 2))


def _sum(contributions: Features, rows: int) -> Floats:
    return sum(contributions.values(), start=np.zeros(rows))
