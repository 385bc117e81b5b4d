"""How well `weak` tells a question that a project can answer from one that it cannot. With --write, refit `score`.

    python -m benchmarks.weak_flag --org ORG SET... [--write]

The sets are loaded as for `benchmarks.fit_weights`. Each set's questions are asked at home, and of every set with the
other kind of query, where questions and commit messages make the two kinds. The hard case asks a set's questions of
another of its own projects, with the speakers' names (its two titles) swapped for theirs.
"""

import argparse
import pickle
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.labelled_sets import Sets, write_weights
from memory.visibility import visible_observations
from recall.search.confidence import WEAK_BELOW, chances, evidence
from recall.search.weights import fitted

TABLES = {"confidence": False, "confidence_with_meaning": True}
HOME, AWAY, SWAPPED, FAR = "at home", "away", "names swapped", "far down"
# Results this far down share a word or two with the query, and little else.
FAR_RANKS = [50, 100, 150]
# What a row counts for in the fit. At home, a row that is no labelled answer is often on the subject all the same.
COUNTS = {"answer": 1.0, HOME: 0.01, AWAY: 0.7, SWAPPED: 0.1, FAR: 0.05}
PULL = 1e-3
# Matching more never lowers a score, and a row far behind the best always scores lower. Only in a small project does a
# row with one of the query's words come near the top, and the sets have none to teach that.
BOUNDS = {"bias": (None, 0), "names_missing": (None, 0), "gap": (None, -0.15), "terms_short": (None, -6)}


@dataclass
class Asked:
    label: str
    where: str
    evidence: dict
    is_answer: np.ndarray

    def judged(self):
        """The ranks that the fit learns from, each with its kind."""
        if self.where != HOME:
            return [(0, self.where)][: len(self.is_answer)]
        far = [(rank, FAR) for rank in FAR_RANKS if rank < len(self.is_answer) and not self.is_answer[rank]]
        return [(rank, "answer" if is_answer else HOME) for rank, is_answer in enumerate(self.is_answer[:10])] + far


def speakers(sets, project):
    rows = visible_observations(sets.actor).filter(project__name=project).order_by("title")
    return list(rows.values_list("title", flat=True).distinct()[:3])


def questions(sets):
    """A label, where it is asked, the question and its answers."""
    projects = {name: sorted({case.question.project for case in cases}) for name, cases in sets.cases.items()}
    names = {project: speakers(sets, project) for own in projects.values() for project in own}
    asks = {name: cases[0].question.query.endswith("?") for name, cases in sets.cases.items()}
    for name, cases in sets.cases.items():
        for number, case in enumerate(cases):
            question = case.question
            yield name, HOME, question, case.answers
            for other, theirs in projects.items():
                if asks[other] != asks[name]:
                    away = replace(question, project=theirs[number % len(theirs)], until=None)
                    yield f"{name} of {other}", AWAY, away, ()
            siblings = [each for each in projects[name] if each != question.project and len(names[each]) == 2]
            if siblings and len(names[question.project]) == 2:
                sibling = siblings[number % len(siblings)]
                yield name, SWAPPED, _swapped(question, sibling, names), ()


def _swapped(question, project, names):
    theirs = dict(zip(names[question.project], names[project], strict=True))
    text = re.sub("|".join(map(re.escape, theirs)), lambda match: theirs[match[0]], question.query)
    return replace(question, project=project, query=text)


def gather(sets):
    asked = defaultdict(list)
    for label, where, question, answers in questions(sets):
        balanced = sets.ranking(question)
        by_words = {name: values for name, values in balanced.features.items() if "meaning" not in name}
        for table, with_meaning in TABLES.items():
            ranking = balanced if with_meaning else replace(balanced, features=by_words)
            order = ranking.order[: FAR_RANKS[-1] + 1]
            inputs = evidence(ranking, order) if len(order) else {}
            asked[table].append(Asked(label, where, inputs, np.isin(ranking.pool.ids[order], list(answers))))
    return asked


def fit(asked, start):
    """Logistic regression on the right answers at home, against the best row elsewhere and the others at home."""
    rows, wanted, counts = [], [], []
    for each in asked:
        for rank, kind in each.judged():
            rows.append([each.evidence[name][rank] for name in start])
            wanted.append(kind == "answer")
            counts.append(COUNTS[kind])
    rows, wanted, counts = np.array(rows), np.array(wanted, float), np.array(counts) / sum(counts)

    def loss(weights):
        logits = rows @ weights
        value = counts @ (np.logaddexp(0, logits) - wanted * logits) + PULL * (weights[1:] @ weights[1:]) / len(start)
        pull = 2 * PULL * np.append(0, weights[1:]) / len(start)
        return value, (counts * (expit(logits) - wanted)) @ rows + pull

    bounds = [BOUNDS.get(name, (0, None)) for name in start]
    return dict(zip(start, minimize(loss, np.zeros(len(start)), jac=True, bounds=bounds).x, strict=True))


def report(table, asked, weights):
    outcomes = defaultdict(list)
    for each in asked:
        scores = np.minimum.accumulate(chances(each.evidence, weights)) if each.evidence else np.zeros(0)
        is_weak = scores < WEAK_BELOW
        if each.where != HOME:
            outcomes[each.where, each.label].append(is_weak.all())
        for rank, kind in each.judged():
            if kind in ("answer", FAR):
                outcomes[HOME if kind == "answer" else FAR, each.label].append(is_weak[rank])
    for (where, label), values in sorted(outcomes.items()):
        what = {HOME: "right answers marked weak", FAR: "results marked weak"}.get(where, "searches empty or all weak")
        mode = "balanced" if TABLES[table] else "fast"
        print(f"{mode:9}{label}, {where}: {np.mean(values):.1%} of {len(values)} {what}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="SET")
    parser.add_argument("--org", required=True)
    parser.add_argument("--questions", type=int, help="at most this many of each set")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep the searches here, and use them again")
    parser.add_argument("--write", action="store_true", help="refit on half of the searches, and report on the others")
    options = parser.parse_args()
    if options.keep and options.keep.exists():
        asked = pickle.loads(options.keep.read_bytes())
    else:
        asked = gather(Sets(options.org, options.sets, options.questions))
        if options.keep:
            options.keep.write_bytes(pickle.dumps(asked))
    for table in TABLES:
        shown = asked[table]
        if options.write:
            is_fitted = np.random.default_rng(0).random(len(shown)) < 0.5
            write_weights({table: fit([shown[at] for at in np.flatnonzero(is_fitted)], fitted()[table])})
            shown = [shown[at] for at in np.flatnonzero(~is_fitted)]
            print(table, fitted()[table])
        report(table, shown, fitted()[table])


if __name__ == "__main__":
    main()
