import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.text.learnings import learnings_in
from memory.text.topic_keys import suggest_topic_key

ONE, TWO = "The cache is flushed on deploy.", "Totals are rounded only once."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"## Key Learnings:\n1. {ONE}\n2) {TWO}", [ONE, TWO]),
        (f"\ufeff### APRENDIZAJES CLAVE\r\n\r\n  * {ONE}\r\n", [ONE]),
        (f"## Learning\n- {ONE}\n1. {TWO}", [TWO]),
        (f"## Learnings\n1. Too short.\n- {ONE}", [ONE]),
        (f"## Learnings\n- {ONE}\n## Aprendizajes\n- {TWO}", [TWO]),
        (f"## Learnings\n- {ONE}\n## Learnings\n- None.", [ONE]),
        (f"## Learnings\n- {ONE}\n# Next steps\n- {TWO}", [ONE]),
        (f"# Learnings\n- {ONE}\n#### Learnings\n- {ONE}\n## Learnings of old\n- {ONE}", []),
        ("## Learnings\n- Extraordinarily long words", []),
        ("## Learnings\n- **Run `a_b`** with *care*, _always_.", ["Run a_b with care, always."]),
        (
            "## Learnings\n- Keep max_pool_size at 2 * n * m in `**/*.py`",
            ["Keep max_pool_size at 2 * n * m in **/*.py"],
        ),
    ],
)
def test_learnings(text, expected):
    assert learnings_in(text) == expected


@given(st.lists(st.sampled_from(["\n## Learnings\n", "\n- ", "\n1. ", "*", "**", "`", "_", " ", "word ", "#", "\r"])))
def test_a_learning_is_always_one_line_of_four_words(parts):
    for learning in learnings_in("## Learnings\n- " + "".join(parts)):
        assert len(learning.splitlines()) == 1
        assert len(learning) >= 20
        assert len(learning.split()) >= 4


@pytest.mark.parametrize(
    ("type", "title", "content", "key"),
    [
        ("ADR", "Use Postgres, not SQLite!", "", "architecture/use-postgres-not-sqlite"),
        ("hotfix", "Bug: cart", "", "bug/cart"),
        (
            "session_summary",
            "",
            "one two three four five six seven eight nine",
            "session/one-two-three-four-five-six-seven-eight",
        ),
        ("manual", "Fix the cart", "", "bug/fix-the-cart"),
        ("manual", "Prefix handling", "", "topic/prefix-handling"),
        ("Tool Use", "Ports", "", "tool-use/ports"),
        ("decision", "価格", "", "decision/general"),
        ("decision", "a" * 150, "", "decision/" + "a" * 100),
    ],
)
def test_topic_keys(type, title, content, key):
    assert suggest_topic_key(type, title, content) == key
