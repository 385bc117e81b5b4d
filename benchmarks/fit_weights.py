"""Refit the ranking's weights, and show how they do on a project that they were not fitted to.

    python -m benchmarks.fit_weights --org ORG SET... [--write]

The sets are loaded into the installation that runs on this machine (CAIRN_DATA_DIR), and it has caught up. The
features come from the product's own search. Every second question is asked with its files.
It needs the `benchmarks` extra.
"""

import argparse
import math
import pickle
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.labelled_sets import Sets, write_weights
from recall.embedding.reranker import reranker_loader
from recall.search import related
from recall.search.weights import fitted

CANDIDATES = 100
# Weights are pulled towards zero. A question's are pulled towards the statement's, which they keep where no question
# has the feature, and those that a deep search shares with a balanced one are held close to that one's.
PULL, HOLD = 3e-4, 1e-2
STAGES = ("fast", "balanced", "deep")


@dataclass
class Example:
    set: str
    project: str
    kind: str
    features: dict
    is_answer: np.ndarray
    answers: int


def example_of(name, case, ranking):
    best = ranking.order[:CANDIDATES]
    return Example(
        set=name,
        project=case.question.project,
        kind="question" if ranking.query.is_question else "statement",
        features={feature: values[best].astype(np.float32) for feature, values in ranking.features.items()},
        is_answer=np.isin(ranking.pool.ids[best], list(case.answers)),
        answers=len(case.answers),
    )


def gather(sets, name, deep_every):
    """By stage. A balanced search has all the features of a fast one."""
    quick, deep = [], []
    reranker = reranker_loader() and reranker_loader().get()
    for number, case in enumerate(sets.cases[name]):
        ranking = sets.ranking(case.question, with_files=number % 2 == 1)
        quick.append(example_of(name, case, ranking))
        if number // 2 % deep_every == 0 and len(ranking.order):
            ranking = sets.ranking(case.question, with_files=number % 2 == 1, is_deep=True)
            findings = related.look_further(ranking)
            related.read_closely(ranking, findings, reranker, deadline=math.inf)
            deep.append(example_of(name, case, related.with_findings(ranking, findings)))
    return {"fast": quick, "balanced": quick, "deep": deep}


def arrays(examples, names):
    values = np.zeros((len(examples), CANDIDATES, len(names)), np.float32)
    wanted, absent = np.zeros(values.shape[:2], np.float32), np.full(values.shape[:2], -1e4, np.float32)
    for at, example in enumerate(examples):
        rows = len(example.is_answer)
        wanted[at, :rows], absent[at, :rows] = example.is_answer / example.answers, 0
        for column, name in enumerate(names):
            values[at, :rows, column] = example.features.get(name, 0)
    return values, wanted, absent


def fit(examples, start, towards, held):
    """Softmax loss over each question's candidates. No weight is negative, so each can be explained."""
    names = list(start)
    values, wanted, absent = arrays(examples, names)
    flat, centre = values.reshape(-1, len(names)), np.array([(towards | held).get(name, 0) for name in names])
    pull = np.array([HOLD if name in held else PULL for name in names])

    def loss(weights):
        totals = (flat @ weights.astype(np.float32)).reshape(wanted.shape) + absent
        log_chances = totals - logsumexp(totals, axis=1, keepdims=True)
        errors = np.exp(log_chances.clip(min=-40)) * wanted.sum(axis=1, keepdims=True) - wanted
        value = -(wanted * log_chances).sum(dtype=float) / len(examples) + pull @ (weights - centre) ** 2
        return value, errors.ravel() @ flat / len(examples) + 2 * pull * (weights - centre)

    found = minimize(loss, list(start.values()), jac=True, bounds=[(0, None)] * len(names), tol=1e-6)
    return dict(zip(names, found.x, strict=True))


def fit_tables(examples):
    """weights.json says which features each table has. Without examples, a weight stays as it is."""
    tables = {}
    for stage, kind in product(STAGES, ("statement", "question")):
        stored, own = fitted()[f"{kind}_{stage}"], [each for each in examples[stage] if each.kind == kind]
        towards = tables.get(f"statement_{stage}", {})
        balanced = tables[f"{kind}_balanced"] if stage == "deep" else {}
        # A deep search has better measures of meaning, which may take the place of the plain ones.
        held = {name: weight for name, weight in balanced.items() if "meaning" not in name}
        seen = {name for each in own for name, values in each.features.items() if len(values) and np.ptp(values) > 0}
        start = {name: weight for name, weight in stored.items() if name in seen}
        inherited = {name: towards[name] for name in stored.keys() & towards.keys() - {"reranker"}}
        tables[f"{kind}_{stage}"] = stored | inherited | fit(own, start, towards, held) if len(own) >= 50 else stored
    return tables


def recalls(examples, stage, tables):
    for example in examples:
        weights = tables[f"{example.kind}_{stage}"]
        totals = sum(weight * example.features.get(name, 0) for name, weight in weights.items())
        yield example.is_answer[np.argsort(-totals)[:10]].sum() / example.answers if example.features else 0


def report(examples, tables):
    own, held_out = defaultdict(list), defaultdict(list)
    for project in sorted({each.project for each in examples["fast"]}):
        without = fit_tables({stage: [e for e in examples[stage] if e.project != project] for stage in STAGES})
        for stage in STAGES:
            if inside := [each for each in examples[stage] if each.project == project]:
                own[inside[0].set, stage] += recalls(inside, stage, tables)
                held_out[inside[0].set, stage] += recalls(inside, stage, without)
    for (name, stage), values in own.items():
        figures = f"{np.mean(values):.3f} fitted to all, {np.mean(held_out[name, stage]):.3f} with its project left out"
        print(f"{name:8}{stage:9}{len(values):5} questions: Recall@10 {figures}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="SET")
    parser.add_argument("--org", required=True)
    parser.add_argument("--questions", type=int, help="at most this many of each set")
    parser.add_argument("--deep-every", type=int, default=1, metavar="N", help="search deeply for one question in N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each set's features here, and use them again")
    parser.add_argument("--write", action="store_true", help="store the result in recall/search/weights.json")
    options = parser.parse_args()

    examples = {stage: [] for stage in STAGES}
    for folder in map(Path, options.sets):
        kept = options.keep and options.keep / f"{folder.name}.pickle"
        if kept and kept.exists():
            gathered = pickle.loads(kept.read_bytes())
        else:
            gathered = gather(Sets(options.org, [folder], options.questions), folder.name, options.deep_every)
            if kept:
                kept.write_bytes(pickle.dumps(gathered))
        for stage in STAGES:
            examples[stage] += gathered[stage]

    result = fit_tables(examples)
    report(examples, result)
    for name, table in result.items():
        print(name, {feature: round(float(weight), 2) for feature, weight in table.items()})
    if options.write:
        write_weights(result)


if __name__ == "__main__":
    main()
