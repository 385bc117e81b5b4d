"""Refit the ranking's weights, and show how they do on a project that they were not fitted to.

    python -m benchmarks.fit_weights --org ORG SET... [--write]

The sets are loaded into the installation that runs on this machine (CAIRN_DATA_DIR), and it has caught up. The
features come from the product's own search. Every second question is asked with its files.
It needs the `benchmarks` extra.
"""

import argparse
import math
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.labelled_sets import Sets, write_weights
from recall.embedding.reranker import reranker_loader
from recall.search import related
from recall.search.weights import fitted

CANDIDATES = 100
# Pulls a weight towards zero; a question's towards the statement's, which it keeps where no question has the feature.
PULL = 3e-4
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
        ranking = sets.ranking(case.question, with_meaning=True, with_files=number % 2 == 1)
        quick.append(example_of(name, case, ranking))
        if number // 2 % deep_every == 0 and len(ranking.order):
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


def fit(examples, start, towards):
    """Softmax loss over each question's candidates. No weight is negative, so each can be explained."""
    names = list(start)
    values, wanted, absent = arrays(examples, names)
    flat, centre = values.reshape(-1, len(names)), np.array([towards.get(name, 0) for name in names])

    def loss(weights):
        totals = (flat @ weights.astype(np.float32)).reshape(wanted.shape) + absent
        log_chances = totals - logsumexp(totals, axis=1, keepdims=True)
        errors = np.exp(log_chances.clip(min=-40)) * wanted.sum(axis=1, keepdims=True) - wanted
        value = -(wanted * log_chances).sum(dtype=float) / len(examples) + PULL * ((weights - centre) ** 2).sum()
        return value, errors.ravel() @ flat / len(examples) + 2 * PULL * (weights - centre)

    found = minimize(loss, list(start.values()), jac=True, bounds=[(0, None)] * len(names), tol=1e-6)
    return dict(zip(names, found.x, strict=True))


def fit_stage(examples, stage):
    """weights.json says which features each table has. Without examples, a weight stays as it is."""
    tables = {}
    for kind in ("statement", "question"):
        stored, own = fitted()[f"{kind}_{stage}"], [each for each in examples if each.kind == kind]
        towards = tables.get("statement", {})
        seen = {name for each in own for name, values in each.features.items() if len(values) and np.ptp(values) > 0}
        start = {name: weight for name, weight in stored.items() if name in seen}
        inherited = {name: towards[name] for name in stored.keys() & towards.keys()}
        tables[kind] = stored | inherited | fit(own, start, towards) if len(own) >= 50 else stored
    return tables


def recalls(examples, tables):
    for example in examples:
        totals = sum(weight * example.features.get(name, 0) for name, weight in tables[example.kind].items())
        yield example.is_answer[np.argsort(-totals)[:10]].sum() / example.answers if example.features else 0


def report(stage, examples, tables):
    own, held_out = {}, {}
    for project in sorted({each.project for each in examples}):
        inside = [each for each in examples if each.project == project]
        without = fit_stage([each for each in examples if each.project != project], stage)
        own.setdefault(inside[0].set, []).extend(recalls(inside, tables))
        held_out.setdefault(inside[0].set, []).extend(recalls(inside, without))
    for name, values in own.items():
        figures = f"{np.mean(values):.3f} fitted to all, {np.mean(held_out[name]):.3f} with each project left out"
        print(f"{stage:9}{name:8}{len(values):5} questions: Recall@10 {figures}", flush=True)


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

    result = {}
    for stage in STAGES:
        tables = fit_stage(examples[stage], stage)
        report(stage, examples[stage], tables)
        result |= {f"{kind}_{stage}": table for kind, table in tables.items()}
    for name, table in result.items():
        print(name, {feature: round(float(weight), 2) for feature, weight in table.items()})
    if options.write:
        write_weights(result)


if __name__ == "__main__":
    main()
