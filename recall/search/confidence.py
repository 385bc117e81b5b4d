"""Turns totals, which only order one query's rows, into scores that mean the same for every query.

A score estimates the chance that a row is on the query's subject. It depends on how well the best rows match in
absolute terms, and on how far this row is behind them.
"""

import numpy as np

from recall.search.features import Features
from recall.search.pool import Floats, Positions
from recall.search.ranking import Ranking
from recall.search.weights import fitted

WEAK_BELOW = 0.5
_BEST_ROWS = 10
_EXACT_SCORE = 0.95
# A search by files or dates alone has no words to miss.
_LOGIT_WITHOUT_TERMS = 2.0


def evidence(ranking: Ranking, order: Positions) -> Features:
    """The inputs of the score for these rows, which are the best first."""
    best, terms = order[:_BEST_ROWS], len(ranking.query.terms)
    rarity = ranking.frequencies.rarity[:terms]
    totals = ranking.graded_totals
    alike = {
        "bias": 1.0,
        "coverage": ranking.coverage[best].max(),
        # A project that has never used the query's words is unlikely to hold its answer.
        "known": (ranking.frequencies.holding[:terms] > 0) @ rarity / max(rarity.sum(), 1e-9),
        # A long query is never covered whole, even by its answer.
        "terms": np.log(np.clip(terms, 1, 40)),
    }
    if "meaning" in ranking.features:
        alike["meaning"] = ranking.features["meaning"][best].max()
    return {name: np.full(len(order), value) for name, value in alike.items()} | {
        "gap": totals[best].max() - totals[order]
    }


def scores(ranking: Ranking, order: Positions) -> Floats:
    """Within 0 to 1, and never rising down the order."""
    if not len(order):
        return np.zeros(0)
    inputs = evidence(ranking, order)
    weights = fitted()["confidence_with_meaning" if "meaning" in inputs else "confidence"]
    if ranking.query.terms:
        logits = sum(weights.get(name, 0) * values for name, values in inputs.items())
    else:
        logits = _LOGIT_WITHOUT_TERMS + weights["gap"] * inputs["gap"]
    chances = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
    if "exact" in ranking.features:
        chances = np.maximum(chances, _EXACT_SCORE * ranking.features["exact"][order])
    return np.minimum.accumulate(chances)
