"""The `related` source, which only a deep search has: it looks wider, and learns from the best rows so far."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memory.models.search_index import TermCount
from memory.rows import as_array
from memory.text.term_keys import KEY_TYPE, Keys, lexemes
from recall.embedding.encoder import Vector, model_key
from recall.embedding.reranker import Reranker
from recall.search.features import Features
from recall.search.findings import Findings
from recall.search.pool import Floats, Positions
from recall.search.ranking import Ranking, rank, widened
from recall.search.reach import Reach
from recall.search.snippets import snippet

_COMPARED = 100
_TEACHERS = 10
_MOST_FILES = 12
_SAME_FILES_ROWS = 20
_READ_CLOSELY = 20
_PASSAGE_CHARACTERS = 400
# How much of the memories before and after goes into a memory's context.
_CONTEXT = {-1: 0.6, 1: 0.3}

_FILES = """
SELECT observation_id, substring(keys FROM 4 * labels_end + 1) FROM memory_searchdocument
WHERE observation_id = ANY(%(ids)s::bigint[])
"""
_HOLDING = """
SELECT key, sum(count)::bigint FROM memory_termcount
WHERE organization_id = %(organization)s AND shelf = ANY(%(shelves)s::bigint[]) AND key = ANY(%(keys)s::bigint[])
GROUP BY key
"""
_ABOUT_FILES = """
SELECT id FROM (
    SELECT id, created_at FROM (SELECT * FROM memory_searchdocument WHERE lexemes @@ %(files)s::tsquery OFFSET 0) d
    {within_reach} LIMIT 500
) found ORDER BY created_at DESC LIMIT %(count)s
"""
_TEXTS = "SELECT wanted.id, title, content FROM unnest(%(ids)s::bigint[]) wanted (id) {within_reach}"
_VECTORS = """
SELECT observation_id, halfvec_send(vector) FROM memory_embedding
WHERE observation_id = ANY(%(ids)s::bigint[]) AND passage + 0 = 0 AND model + 0 = %(model)s
"""


def look_further(first: Ranking) -> Findings:
    wide = first if first.kept.is_small else rank(replace(first.asked, is_wide=True))
    best = wide.best_ids(max(_COMPARED, 2 * first.asked.limit))
    if not best:
        return Findings([], {})
    ids = list(dict.fromkeys([*best, *_about_the_same_files(wide.asked.reach, best[:3])]))
    teachers = wide.graded_totals[wide.order[:_TEACHERS]]
    features = {"shared_files": _shared_files(wide.asked.reach, ids, np.exp((teachers - teachers.max()) / 2))}
    if first.asked.closeness and "meaning" in wide.features:
        wide = widened(wide, ids)
        features |= _by_vectors(wide, wide.pool.positions_of(ids), first.asked.closeness.vector.result())
    findings = Findings(ids, {name: values.round(4).tolist() for name, values in features.items()})
    order = np.argsort(-_totals_of(with_findings(first, findings), ids), kind="stable")
    return Findings(
        ids=[ids[at] for at in order],
        features={name: [values[at] for at in order] for name, values in findings.features.items()},
    )


def read_closely(first: Ranking, findings: Findings, reranker: Reranker | None, deadline: float) -> None:
    """Has the cross-encoder read the best rows, for as long as there is time. It goes on where it last stopped."""
    unread = findings.ids[len(findings.relevance) : _READ_CLOSELY] if reranker and first.query.terms else []
    if reranker and unread:
        reach, weights = first.asked.reach, first.term_weights()
        statement = _TEXTS.format(within_reach=reach.observation("wanted.id"))
        texts = {row_id: texts for row_id, *texts in reach.read(statement, {"ids": as_array(unread)})}
        for row_id in unread:
            if time.perf_counter() > deadline:
                return
            title, content = texts.get(row_id, ("", ""))
            passage = snippet(content.removeprefix(title), weights, _PASSAGE_CHARACTERS)
            findings.relevance.append(round(reranker.relevance(first.query.text, f"{title}: {passage}"), 3))
    findings.is_complete = True


def with_findings(first: Ranking, findings: Findings) -> Ranking:
    """The rows are read again, so one that has gone out of reach since it was found drops out."""
    ranking = widened(first, findings.ids)
    at = ranking.pool.positions_of(findings.ids)
    features: Features = {}
    for name, values in (findings.features | {"reranker": findings.relevance}).items():
        if values:
            # Rows that were not looked at do as badly as the worst that was.
            above_worst = np.array(values) - (0 if name == "shared_files" else min(values))
            its = at[: len(values)]
            features[name] = np.zeros(len(ranking.pool))
            features[name][its[its >= 0]] = above_worst[its >= 0]
    return ranking.plus(features)


def _totals_of(ranking: Ranking, ids: Sequence[int]) -> Floats:
    at = ranking.pool.positions_of(ids)
    return np.where(at >= 0, ranking.totals[at], -np.inf)


def _files_of(reach: Reach, ids: Sequence[int]) -> list[Keys]:
    stored = dict(reach.read(_FILES, {"ids": as_array(ids)}))
    return [np.frombuffer(stored.get(row_id, b""), KEY_TYPE) for row_id in ids]


def _about_the_same_files(reach: Reach, ids: Sequence[int]) -> list[int]:
    keys = [key for files in _files_of(reach, ids) for key in files.tolist()][:_MOST_FILES]
    if not keys:
        return []
    files = " | ".join(lexeme for shelf in reach.shelves for lexeme in lexemes(shelf, keys))
    statement = _ABOUT_FILES.format(within_reach=reach.observation("d.observation_id"))
    return [row_id for (row_id,) in reach.read(statement, {"files": files, "count": _SAME_FILES_ROWS})]


def _shared_files(reach: Reach, ids: Sequence[int], trust: Floats) -> Floats:
    """How much each row's files overlap those of the first rows, itself apart. Rare files count for more."""
    files = _files_of(reach, ids)
    keys, column = np.unique(np.concatenate(files), return_inverse=True)
    if not len(keys):
        return np.zeros(len(ids))
    holding = dict(reach.read(_HOLDING, {"keys": as_array([TermCount.MEMORIES, *keys.tolist()])}))
    counts = np.maximum([holding.get(key, 0) for key in keys.tolist()], np.bincount(column))
    vectors = np.zeros((len(ids), len(keys)), np.float32)
    rarity = np.log1p(max(holding.get(TermCount.MEMORIES, 0), len(ids)) / counts)
    vectors[np.repeat(np.arange(len(ids)), [len(each) for each in files]), column] = rarity[column]
    vectors = _unit(vectors)
    overlap = vectors @ vectors[: len(trust)].T
    np.fill_diagonal(overlap, 0)
    shared: Floats = overlap @ trust
    return shared / max(float(shared.max()), 1e-9)


def _by_vectors(ranking: Ranking, at: Positions, query: Vector) -> dict[str, Floats]:
    """Nearness in meaning without what all the candidates have in common, and together with a row's neighbours."""
    pool = ranking.pool
    beside = {distance: [each[at] for each in pool.shifted(distance)] for distance in _CONTEXT}
    wanted = pool.ids[np.concatenate([at, *(places[exists] for places, exists in beside.values())])]
    stored = ranking.asked.reach.read(_VECTORS, {"ids": as_array(set(wanted.tolist())), "model": model_key()})
    if not stored:
        return {}
    vectors = np.zeros((len(pool), len(query)), np.float32)
    # What `halfvec_send` gives starts with four bytes about its size.
    vectors[pool.positions_of([row[0] for row in stored])] = [np.frombuffer(row[1][4:], ">f2") for row in stored]
    own = vectors[at]
    is_embedded = own.any(axis=1) & (at >= 0)
    if not is_embedded.any():
        return {}
    common = vectors.sum(axis=0) / len(stored)
    direction = _unit(common)
    context = own + sum(_CONTEXT[by] * exists[:, None] * vectors[places] for by, (places, exists) in beside.items())
    features = {
        "distinct_meaning": _unit(own - common) @ _unit(query - direction * (query @ direction)),
        "context_meaning": _unit(context) @ query,
    }
    # A row that was saved a moment ago has no vector yet, and must not lose its place for that.
    return {name: np.where(is_embedded, values, values[is_embedded].max()) for name, values in features.items()}


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-6)
    return unit
