"""What must hold on every page, with an organisation that has something on each."""

import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import Organization
from recall import activity
from tests.console.case import pages_of
from tests.console.team import add_past_use, furnish
from tests.console.visitors import Visitor, body_of
from tests.people import unclaimed_link
from tests.tenancy.test_boundary import build_world
from tests.tenants import Tenant

# It breaks out of either kind of quotes, of a text area and of a title.
MARKUP = """'"></textarea></title><img src=x onerror=alert(1)><script>alert(2)</script>"""
# The arguments that pages read from their address.
ARGUMENTS = re.findall(
    r"\w+",
    """q query project view cursor type author tags topic_path session since until from_date to_date days kind key log
    notes revision against agent agent_id via name into limit near_files retrieval_mode action by target""",
)


def furnished(server, **options):
    owner, ids = build_world(server)
    ids |= {"organization": owner.id} | furnish(owner, **options)
    add_past_use(owner)
    return owner, pages_of(owner, ids)


@pytest.fixture(scope="module")
def hostile(server):
    owner, pages = furnished(server, mark=MARKUP)
    Organization.objects.filter(pk=owner.id).update(name=f"Acme{MARKUP}")
    return owner, pages


def assert_is_text(page, response):
    assert not re.search(r"<img src=x|<script>alert|'\"><", body_of(response), re.IGNORECASE), page


def test_markup_stays_text_everywhere(hostile):
    owner, pages = hostile
    visitor, showing_it = Visitor(owner), 0
    for page in pages:
        response = visitor.get(page)
        assert response.status_code < 400, page
        assert_is_text(page, response)
        showing_it += "alert(2)&lt;" in body_of(response).partition("<main")[2]
    assert showing_it >= 20


# One refused argument hides the others, so those that take any text are also sent alone.
TEXTS = ["q", "query", "project", "name", "author", "action"]
BAD_ARGUMENTS = {
    "huge": dict.fromkeys(ARGUMENTS, "9" * 30),
    "markup": dict.fromkeys(TEXTS, MARKUP),
    "nul": dict.fromkeys(TEXTS, "\x00"),
    "negative": dict.fromkeys(["cursor", "log", "days", "revision"], "-1"),
}


@pytest.mark.parametrize("kind", BAD_ARGUMENTS)
def test_no_argument_breaks_a_page(hostile, kind):
    owner, pages = hostile
    visitor = Visitor(owner)
    for path in dict.fromkeys(urlsplit(page).path for page in pages):
        response = visitor.get(path, **BAD_ARGUMENTS[kind])
        assert response.status_code < 500, path
        assert_is_text(path, response)


def test_more_rows_cost_no_more_queries(server):
    owner, pages = furnished(server)
    visitor = Visitor(owner)

    def queries_of(page):
        with CaptureQueriesContext(connection) as queries:
            visitor.get(page)
        return len(queries)

    visitor.get("/")  # the first visit also stores the chosen organisation
    before = {page: queries_of(page) for page in pages}
    furnish(owner, batch="2")
    for number in range(5):
        owner.save(f"Note {number}.", session="run-0", tags=["payments"])
    owner.work()
    activity.waiting.flush()  # or the overview would store the counts of these saves
    assert {page: count for page in pages if (count := queries_of(page)) > before[page]} == {}, before


def test_an_admin_is_shown_nobodys_personal_memory(server):
    owner, pages = furnished(server)
    member = owner.member("private")
    for session in ("run-0", "run-1", None):
        row = member.save(
            f"A vendor charge for ibis-77 in {session}.", scope="personal", tags=["ibis-77"], session=session
        )
    owner.work()
    assert "ibis-77" in Visitor(member).read("/memories")
    visitor = Visitor(owner)
    assert [page for page in [*pages, "/transfer/export"] if "ibis-77" in body_of(visitor.get(page))] == []
    assert visitor.get(f"/memories/{row['id']}").status_code == 404


# The rules whose faults are serious or critical. One page checks the sidebar, and a list's first rows stand for all.
AXE_RUN = """([only, skipsSidebar]) => axe.run({
    exclude: [":is(.items, tbody, #found) > :nth-child(n + 7)", ...(skipsSidebar ? [".sidebar"] : [])],
}, {
    preload: false,
    resultTypes: ["violations"],
    runOnly: only ?? axe._audit.rules
        .filter(rule => rule.enabled && !rule.tags.includes("experimental") && !/minor|moderate/.test(rule.impact))
        .map(rule => rule.id),
}).then(found => found.violations.map(fault => `${location}: ${fault.id} at ${fault.nodes[0].html.slice(0, 200)}`))"""
PARTS = ("/backlog", "/connect/sign")
WIDEST = """[...document.querySelectorAll("main *")].findLast(each =>
    each.getBoundingClientRect().right > innerWidth && !each.closest(".table-wrap, .tabs"))?.outerHTML.slice(0, 200)"""


def faults_in_each_look(tab, pages):
    faults, seen = [], set()
    for page in [page for page in pages if not page.startswith(PARTS)]:
        tab.emulate_media(color_scheme="light")
        tab.set_viewport_size({"width": 1280, "height": 800})
        tab.goto(page)
        if tab.url in seen:
            continue
        seen.add(tab.url)
        tab.evaluate(AXE_SCRIPT)
        faults += tab.evaluate(AXE_RUN, [None, len(seen) > 1])
        tab.emulate_media(color_scheme="dark")
        tab.set_viewport_size({"width": 375, "height": 700})
        faults += tab.evaluate(AXE_RUN, [["color-contrast", "scrollable-region-focusable"], len(seen) > 1])
        if tab.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append(f"{page} is wider than a phone at {tab.evaluate(WIDEST)}")
    return faults


@pytest.mark.browser
def test_every_page_is_accessible_in_both_themes_and_fits_a_phone(hostile, open_tab):
    owner, pages = hostile
    assert not (faults := faults_in_each_look(open_tab(owner), pages)), "\n".join(faults)


@pytest.mark.browser
def test_so_are_the_empty_pages_and_those_before_a_sign_in(server, open_tab):
    empty = ["/connect", "/", "/memories", "/review", "/sessions", "/memories/0", "/accounts/password/set/"]
    assert faults_in_each_look(open_tab(Tenant.create(server, "empty")), empty) == []
    assert faults_in_each_look(open_tab(), ["/accounts/login/", unclaimed_link(), "/nowhere"]) == []
