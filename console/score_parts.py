"""What each feature added to each result, in words and as bars that can be compared down the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from recall.search.results import Hit

# A feature that is not named here is shown under its own name, in the last group.
GROUPS = {
    "Words": {
        "exact": "The query names it exactly",
        "words": "The query's words are in its text",
        "whole_question": "It holds the whole question",
        "rarest": "It has a rare word of the query",
        "title": "The query's words are in its title",
        "labels": "Its tags, topic or files match",
        "files": "It is about the files named",
        "file_focus": "It is about few other files",
    },
    "Meaning": {
        "meaning": "It is near in meaning",
        "distinct_meaning": "What sets it apart is near in meaning",
        "reranker": "The reranking model prefers it",
    },
    "Context": {
        "neighbours": "It and the memories around it match",
        "session": "Its session matches as a whole",
        "previous_meaning": "The one before it is near in meaning",
        "session_meaning": "Its session is near in meaning",
        "context_meaning": "With those around it, it is near in meaning",
        "shared_files": "It shares files with the best matches",
    },
    "Standing": {
        "length": "It explains at length",
        "date": "It is from the time that the query names",
        "names_a_time": "It names a time",
        "breadth": "How many files it is about",
        "age": "Its age",
        "fading": "Its age, among short notes",
        "feedback": "It was found helpful, or wrong",
        "replacement": "It replaces a match, or was replaced",
    },
}
_FEATURES = {name: (group, words) for group, named in enumerate(GROUPS.values(), 1) for name, words in named.items()}


@dataclass(frozen=True)
class Explanation:
    total: str
    # For each group: its number, and its start and width as shares of the longest bar.
    bar: list[tuple[int, str, str]]
    # For each feature, largest first: its group, name, meaning, value and width.
    features: list[tuple[int, str, str, str, str]]


def explain(hits: Sequence[Hit]) -> list[Explanation]:
    added = [_by_group(hit) for hit in hits]
    longest = max(map(sum, added), default=0) or 1
    largest = max((abs(value) for hit in hits for value in hit.contributions.values()), default=0) or 1
    return [
        Explanation(
            total=f"{sum(hit.contributions.values()):.1f}",
            bar=[
                (group, f"{(end - value) / longest:.1%}", f"{value / longest:.1%}")
                for group, (value, end) in enumerate(zip(groups, accumulate(groups), strict=True), 1)
                if value
            ],
            features=[
                (_group(name), name, _FEATURES.get(name, (0, ""))[1], f"{value:+.2f}", f"{abs(value) / largest:.0%}")
                for name, value in sorted(hit.contributions.items(), key=lambda each: -each[1])
                if round(value, 2)
            ],
        )
        for hit, groups in zip(hits, added, strict=True)
    ]


def _group(feature: str) -> int:
    return _FEATURES[feature][0] if feature in _FEATURES else len(GROUPS)


def _by_group(hit: Hit) -> list[float]:
    sums = [0.0] * len(GROUPS)
    for name, value in hit.contributions.items():
        sums[_group(name) - 1] += value
    return [max(value, 0) for value in sums]
