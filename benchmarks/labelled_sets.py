"""Retrieval sets inside a running installation, for the scripts that fit weights to them.

A set is a folder with memories.jsonl.gz and queries.jsonl; docs/search.md describes both.
"""

import json
from pathlib import Path

from config.running import admin, environment

admin.adopt_running_installation()
environment.set_up_django()

from django.utils import timezone  # noqa: E402

from accounts.authentication import system_actor  # noqa: E402
from accounts.operators import find_organization  # noqa: E402
from accounts.projects.lookup import project_id_of  # noqa: E402
from memory.listing import Filters  # noqa: E402
from operations.evaluation.labelled import read_labelled  # noqa: E402
from operations.evaluation.scoring import cases_of  # noqa: E402
from operations.importing.files.source import Source  # noqa: E402
from recall.embedding.encoder import encoder_loader  # noqa: E402
from recall.search.query import parse_query  # noqa: E402
from recall.search.ranking import Pass, rank  # noqa: E402
from recall.search.reach import reach_of  # noqa: E402
from recall.search.semantic import Closeness  # noqa: E402
from recall.search.weights import FITTED_FILE, fitted  # noqa: E402


class Sets:
    def __init__(self, organization, folders, most=None):
        """`most` questions of each set, evenly spread."""
        self.actor = system_actor(find_organization(organization).pk)
        self.encoder = encoder_loader() and encoder_loader().get()
        if not self.encoder:
            raise SystemExit("The embedding model is needed. Start the installation with it, and let it catch up.")
        self.cases = {}
        for folder in map(Path, folders):
            questions = read_labelled(Source(folder.name, folder / "queries.jsonl"))
            count = min(most or len(questions), len(questions))
            spread = [questions[at * len(questions) // count] for at in range(count)]
            self.cases[folder.name] = cases_of(self.actor, spread)

    def ranking(self, question, *, with_files=False, is_deep=False):
        """That of a balanced search, or the first pass of a deep one."""
        reach = reach_of(self.actor, [project_id_of(self.actor, question.project)], Filters(until=question.until))
        now = question.until or timezone.now()
        query = parse_query(question.query, question.files[:100] if with_files else (), now)
        closeness = Closeness.to(query.text, reach, self.encoder, is_deep=is_deep)
        return rank(Pass(reach=reach, query=query, now=now, mode="balanced", limit=10, closeness=closeness))


def write_weights(tables):
    """Each given weight replaces the stored one. Servers read the file when they start."""
    merged = {name: stored | tables.get(name, {}) for name, stored in fitted().items()}
    lines = (
        f'  "{name}": ' + json.dumps({feature: round(float(weight), 2) for feature, weight in table.items()})
        for name, table in merged.items()
    )
    FITTED_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    fitted.cache_clear()
