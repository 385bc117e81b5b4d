"""What each feature is worth. `benchmarks/fit_weights.py` writes the fitted weights to weights.json."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from recall.search.features import Features
from recall.search.query import Query
from recall.search.request import LEXICAL, RELATED, SEMANTIC

FITTED_FILE = Path(__file__).with_name("weights.json")

# No labelled set has these, so they are set by what they have to do.
FIXED = {
    # More than all fitted features can add up to.
    "exact": 50.0,
    # A vote moves a memory past its near equals, and no further.
    "feedback": 0.75,
    # Of two equal matches, the later one.
    "age": 0.05,
    # Asked about files alone, a note on just those says more than a sweeping change.
    "file_focus": 1.0,
    # In a conversation it is often the question itself that holds every word. Among notes, it is the answer.
    "whole_question": 3.0,
    # Computed in the score's own units.
    "replacement": 1.0,
}
_SOURCE_OF = {
    **dict.fromkeys(["words", "rarest", "title", "labels", "neighbours", "session", "names_a_time"], LEXICAL),
    "whole_question": LEXICAL,
    **dict.fromkeys(["meaning", "previous_meaning", "session_meaning"], SEMANTIC),
    **dict.fromkeys(["shared_files", "distinct_meaning", "context_meaning", "reranker"], RELATED),
}


@cache
def fitted() -> dict[str, dict[str, float]]:
    tables: dict[str, dict[str, float]] = json.loads(FITTED_FILE.read_text(encoding="utf-8"))
    return tables


def table_name(query: Query, features: Features) -> str:
    """A question is answered by a memory and its surroundings; a statement is matched by its rarest words."""
    stage = "deep" if "distinct_meaning" in features else "balanced" if "meaning" in features else "fast"
    return f"{_kind(query)}_{stage}"


def weigh(query: Query, features: Features, source_weights: Mapping[str, float]) -> Features:
    """What each feature adds to each row's total."""
    tables = fitted()
    # A deep search without the embedding model takes the weights of its further features from the deep table.
    weights = tables[f"{_kind(query)}_deep"] | tables[table_name(query, features)] | FIXED
    return {
        name: values * (weights.get(name, 0) * source_weights.get(source_of(name), 1))
        for name, values in features.items()
    }


def _kind(query: Query) -> str:
    return "question" if query.is_question else "statement"


def source_of(feature: str) -> str:
    return _SOURCE_OF.get(feature, "")
