"""How a page or form is visited by the tests that cover every page. Each file in cases/ has a list, `CASES`.

The world is that of tests/tenancy: strings may name its ids ("{observation}", "{project}", "{key}", "{member}",
"{organization}"), and `prepare(owner, ids)` may add to it and return further ids.
"""

import importlib
import json
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.console import cases

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


@dataclass(frozen=True)
class Case:
    method: str
    target: str
    form: dict = field(default_factory=dict)
    # The least role that may do it: "viewer", "member", "admin" or "owner". The role below must get 403 or 404.
    needs: str = "viewer"
    # It opens without a sign-in, so it is only checked for what it shows a stranger.
    is_public: bool = False
    # It concerns no single project, so a guest of another project may succeed.
    spans_organization: bool = False
    # Fields that are files: {"file": ("name.csv", b"…")}.
    files: dict = field(default_factory=dict)
    prepare: Callable = lambda owner, ids: {}

    @property
    def is_download(self):
        return self.target.partition("?")[0].endswith((".csv", "/export"))

    def __str__(self):
        return f"{self.method} {self.target} {self.form.get('change', '')}".strip()


def visit(line, form=None, **more):
    """`visit("POST /memories/change", {"ids": ["{observation}"]})`. A POST needs a member unless `needs` is given."""
    method, target = line.split()
    return Case(method, target, form or {}, **({"needs": "viewer" if method == "GET" else "member"} | more))


def all_cases():
    modules = (f"{cases.__name__}.{module.name}" for module in pkgutil.iter_modules(cases.__path__))
    return [case for module in modules for case in importlib.import_module(module).CASES]


def fill(value, ids):
    return json.loads(PLACEHOLDER.sub(lambda match: str(ids[match[1]]), json.dumps(value)))


def pages_of(owner, ids):
    """The address of every page that is read, after adding to the owner's world what each one needs."""
    pages = []
    for case in all_cases():
        if case.method == "GET" and not case.is_download:
            pages.append(fill(case.target, case.prepare(owner, ids) | ids))
    return list(dict.fromkeys(pages))
