"""Snippets, numbers and dates, which need no database."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.text.analysis import terms
from recall.embedding.passages import content_passages, query_passage
from recall.search.numbers import numbers_in
from recall.search.periods import period_in
from recall.search.snippets import best_passage, snippet

PADDING = "Nothing much happened on that day. " * 30
NOW = datetime(2026, 3, 18, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("query", "written"),
    [
        ("retry", "retries"),
        ("hoping", "Hoped"),
        ("ledger", "refreshLedgerSnapshot"),
        ("tax_rules.py", "src/cart/tax_rules.py"),
        ("migracao", "migração"),
        ("strasse", "Straße"),
        ("缓存", "清空缓存"),
    ],
)
def test_a_snippet_shows_the_word_however_it_is_written(query, written):
    assert written in snippet(f"{PADDING}See {written} there. {PADDING}", dict.fromkeys(terms(query), 1.0), 120)


def test_a_snippet_is_not_drawn_to_a_word_that_only_holds_the_term():
    text = f"An important report. {PADDING}The port is 8075. {PADDING}"
    assert "8075" in snippet(text, {"port": 1.0}, 120)


@given(st.text(max_size=400), st.text(max_size=20), st.integers(20, 200), st.floats(0, 0.99))
def test_a_passage_fits_and_holds_only_whole_numbers(text, query, size, around):
    weights = dict.fromkeys(terms(query), 1.0)
    passage = best_passage(text, weights, size, around)
    assert len(snippet(text, weights, size, around)) <= size
    assert all(number in text[passage.start : passage.end] for number in numbers_in(text, passage))


def test_numbers_are_whole_tokens():
    text = "v1.2.3 at 10.0.0.1 on 2026-03-01, port 8075, then $1,200.50, -3.5%, 0.70 and 250ms"
    assert numbers_in(text) == ["v1.2.3", "10.0.0.1", "2026-03-01", "8075", "$1,200.50", "-3.5%", "0.70", "250"]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("last week", "2026-03-09", "2026-03-16"),
        ("in March 2025", "2025-03-01", "2025-04-01"),
        ("two days ago", "2026-03-16", "2026-03-17"),
        ("on 9th of May", "2025-05-09", "2025-05-10"),
        ("between 2025-01-05 and 2025-02-01", "2025-01-05", "2025-02-02"),
    ],
)
def test_periods(text, start, end):
    assert [str(moment.date()) for moment in period_in(f"What broke {text}?", NOW).spans[0]] == [start, end]


def test_a_verb_is_no_month():
    assert period_in("this may march on", NOW) is None


@given(st.text(max_size=600))
def test_any_text_gives_passages_for_the_model(text):
    assert len(query_passage(text)) <= 3 * len(text) + 1
    assert content_passages(text) or not text.strip()


def test_a_long_text_is_condensed_and_covered():
    passages = content_passages(PADDING * 2 + "The narwhal, at 3f9a2c1d7e, is here.")
    assert passages[0] == "nothing much happened day"
    assert passages[-1].endswith("narwhal")
