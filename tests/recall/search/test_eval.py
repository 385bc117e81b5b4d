"""`cairn admin eval`."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command


@pytest.fixture
def evaluate(acme, tmp_path):
    acme.save_all(
        [
            {"content": "Refunds need a reason code.", "external_id": "refunds", "created_at": "2026-03-14T10:00"},
            {"content": "Carts expire after a day.", "topic_key": "cart/expiry"},
        ]
    )

    def evaluate(text, *options, name="questions.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        printed = StringIO()
        call_command("eval", tmp_path / name, "--org", acme.name, "--mode", "fast", *options, stdout=printed)
        return printed.getvalue()

    return evaluate


def test_it_scores_questions_and_names_the_misses(acme, evaluate):
    blog = acme.save("Posts need a date.", project="blog")["id"]
    rows = [
        {"query": "refund reasons", "relevant": ["refunds", "cart/expiry"]},
        {"query": "posts", "relevant": blog, "project": "blog"},
        {"query": "refund reasons", "relevant": "refunds", "before": "2026-03-14"},
    ]
    text = "\n".join(map(json.dumps, rows))
    [scores] = json.loads(evaluate(text, "--project", "shop", "--json", name="q.jsonl"))
    assert (scores["questions"], scores["recall"], scores["mrr"]) == (3, 0.5, pytest.approx(2 / 3))
    assert "q.jsonl, line 3: 'refund reasons'" in evaluate(text, "--project", "shop", name="q.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_reads_a_table_as_a_spreadsheet_saves_it(evaluate, encoding):
    text = "Our questions\r\n\r\nQuestion;Relevant;Project;Until\r\nrefunds;refunds;Shop;14.03.2026\r\n;;;\r\n"
    [scores] = json.loads(evaluate(text, "--json", encoding=encoding))
    assert (scores["questions"], scores["recall"]) == (1, 1)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "holds no questions"),
        ("a,b\n1,2", "no header with the columns `query` and `relevant`"),
        ("query,relevant\nrefunds,refunds", "line 2: the row names no `project`"),
        ("query,relevant,project\nrefunds,,shop", "line 2: the row needs `relevant`"),
        ("query,relevant,project\nrefunds,gone,shop", "no memory in shop has .* 'gone'"),
        ("query,relevant,project\nrefunds,refunds,shopp", "Did you mean shop"),
        ("query,relevant,project,until\nrefunds,refunds,shop,03/04/2026", "day or month first"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(evaluate, text, problem):
    with pytest.raises(CommandError, match=problem):
        evaluate(text)
