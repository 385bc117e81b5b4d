"""Turns totals, which only order one query's rows, into scores that mean the same for every query.

A score estimates the chance that a row is on the query's subject. It depends on how well the best rows match in
absolute terms, on how well this row does, and on how far it is behind them.
"""

from collections.abc import Mapping

import numpy as np

from recall.search.features import Features, terms_around
from recall.search.pool import Floats, Positions
from recall.search.ranking import Ranking
from recall.search.weights import fitted

WEAK_BELOW = 0.5
_BEST_ROWS = 10
_MOST_MATCHED = 8
# Right answers are often this far behind the best row, in total and in their share of the terms, and seldom further.
_USUAL_GAP, _USUAL_TERMS_SHORT = 3, 0.4
_EXACT_SCORE = 0.95
# A search by files or dates alone has no words to miss.
_LOGIT_WITHOUT_TERMS = 2.0


def evidence(ranking: Ranking, order: Positions) -> Features:
    """The inputs of the score for these rows, which are the best first."""
    best, terms = order[:_BEST_ROWS], len(ranking.query.terms)
    rarity, totals = ranking.frequencies.rarity[:terms], ranking.graded_totals
    covered = ranking.coverage[best].max()
    around, names = terms_around(ranking.query, ranking.pool, order), ranking.query.name_columns
    own = {
        "own_terms": around.sum(axis=1) / max(terms, 1),
        # A result about somebody or something else, however alike in other ways.
        "names_missing": 1 - around[:, names].mean(axis=1) if names else np.zeros(len(order)),
        "gap": np.maximum(totals[best].max() - totals[order] - _USUAL_GAP, 0),
    }
    alike = {
        "bias": 1.0,
        "terms_held": own["own_terms"][:_BEST_ROWS].max(),
        # A long query is never covered whole, even by its answer, but it can match more than chance would.
        "matched": np.log1p(min(covered * rarity.sum() / ranking.frequencies.greatest_rarity, _MOST_MATCHED)),
        # A project that has never used the query's words is unlikely to hold its answer.
        "known": (ranking.frequencies.holding[:terms] > 0) @ rarity / max(rarity.sum(), 1e-9),
    }
    own["terms_short"] = np.maximum(alike["terms_held"] - own["own_terms"] - _USUAL_TERMS_SHORT, 0)
    if "meaning" in ranking.features:
        own["own_meaning"] = ranking.features["meaning"][order]
        alike["meaning"] = own["own_meaning"][:_BEST_ROWS].max()
    return own | {name: np.full(len(order), value) for name, value in alike.items()}


def chances(inputs: Features, weights: Mapping[str, float]) -> Floats:
    logits = sum(weights[name] * inputs[name] for name in weights if name in inputs)
    chance: Floats = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
    return chance


def scores(ranking: Ranking, order: Positions) -> Floats:
    """For the first of the results: within 0 to 1, never rising down the order, and the same however many."""
    if not len(order):
        return np.zeros(0)
    judged = ranking.order[: max(len(order), _BEST_ROWS)]
    inputs = {name: values[: len(order)] for name, values in evidence(ranking, judged).items()}
    weights = fitted()["confidence_with_meaning" if "meaning" in inputs else "confidence"]
    if not ranking.query.terms:
        inputs, weights = {name: inputs[name] for name in ("bias", "gap")}, weights | {"bias": _LOGIT_WITHOUT_TERMS}
    chance = chances(inputs, weights)
    if "exact" in ranking.features:
        chance = np.maximum(chance, _EXACT_SCORE * ranking.features["exact"][order])
    return np.minimum.accumulate(chance)
