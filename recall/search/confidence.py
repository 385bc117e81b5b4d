"""Turns totals, which only order one query's rows, into scores that mean the same for every query.

A score estimates the chance that a row is on the query's subject. It depends on how well the best rows match in
absolute terms, and on how far this row is behind them.
"""

from collections.abc import Mapping

import numpy as np

from recall.search.features import Features
from recall.search.pool import Floats, Positions
from recall.search.ranking import Ranking
from recall.search.weights import fitted

WEAK_BELOW = 0.5
_BEST_ROWS = 10
_MOST_MATCHED = 8
_EXACT_SCORE = 0.95
# A search by files or dates alone has no words to miss.
_LOGIT_WITHOUT_TERMS = 2.0


def evidence(ranking: Ranking, order: Positions) -> Features:
    """The inputs of the score for these rows, which are the best first."""
    best, terms = order[:_BEST_ROWS], len(ranking.query.terms)
    rarity, totals = ranking.frequencies.rarity[:terms], ranking.graded_totals
    covered = ranking.coverage[best].max()
    holds, names = ranking.pool.in_all_sections[best, :terms] > 0, ranking.query.name_columns
    alike = {
        "bias": 1.0,
        "terms_held": holds.sum(axis=1).max() / max(terms, 1),
        # Results about somebody or something else, however alike in other ways.
        "names_missing": 1 - holds[:, names].sum(axis=1).max() / len(names) if names else 0.0,
        # A long query is never covered whole, even by its answer, but it can match more than chance would.
        "matched": np.log1p(min(covered * rarity.sum() / ranking.frequencies.greatest_rarity, _MOST_MATCHED)),
        # A project that has never used the query's words is unlikely to hold its answer.
        "known": (ranking.frequencies.holding[:terms] > 0) @ rarity / max(rarity.sum(), 1e-9),
    }
    if "meaning" in ranking.features:
        alike["meaning"] = ranking.features["meaning"][best].max()
    return {name: np.full(len(order), value) for name, value in alike.items()} | {
        "gap": np.maximum(totals[best].max() - totals[order], 0)
    }


def chances(inputs: Features, weights: Mapping[str, float]) -> Floats:
    logits = sum(weights[name] * inputs[name] for name in weights if name in inputs)
    chance: Floats = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
    return chance


def scores(ranking: Ranking, order: Positions) -> Floats:
    """Within 0 to 1, and never rising down the order."""
    if not len(order):
        return np.zeros(0)
    inputs = evidence(ranking, order)
    weights = fitted()["confidence_with_meaning" if "meaning" in inputs else "confidence"]
    if not ranking.query.terms:
        inputs, weights = {name: inputs[name] for name in ("bias", "gap")}, weights | {"bias": _LOGIT_WITHOUT_TERMS}
    chance = chances(inputs, weights)
    if "exact" in ranking.features:
        chance = np.maximum(chance, _EXACT_SCORE * ranking.features["exact"][order])
    return np.minimum.accumulate(chance)
