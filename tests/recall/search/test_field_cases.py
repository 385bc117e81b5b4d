"""Faults that users have met in other memory tools, at both doors."""

import json

import pytest

from tests.doors import Refused

pytestmark = pytest.mark.usefixtures("model")

MODES = ("fast", "balanced")


def firsts(door, query, **fields):
    """The first result in each mode."""
    return {door.found(query, retrieval_mode=mode, **fields)[0] for mode in MODES}


def test_f01_a_hyphenated_identifier_is_found_whole_or_in_part(door, remember, any_size):
    ticket, _ = remember(
        "Ticket OPS-4172 moved billing-sync-worker to the slow queue.",
        "The billing worker will sync ticket totals for ops.",
    )
    for query in ("billing-sync-worker", "OPS-4172", "ops-4172", "billing-sync"):
        assert firsts(door, query) == {ticket}, query


def test_f02_a_path_is_found_whole_or_in_part(door, remember):
    code, _ = remember("Rounding is done in src/cart/tax_rules.py.", "Cart rules for tax live in the wiki.")
    for query in ("src/cart/tax_rules.py", "cart/tax_rules.py", "tax_rules.py", "tax_rules"):
        assert firsts(door, query) == {code}, query


def test_f03_text_is_never_read_as_query_syntax(door, remember, any_size):
    [warning] = remember("Don't call flush() when depth > 3 && !ready; see cache:warm.")
    for query in ("don't call flush()", "depth > 3 && !ready", "cache:warm", '"flush'):
        assert firsts(door, query) == {warning}, query
    for query in ("(", "'", "\\", "a <-> b | :*", "-" * 80, "%s %(x)s {y}", "\ud800 \x00 ﷺ"):
        assert door.search(query, type="%s'{")["result_state"] == "empty", query
        assert door.search(query)["result_state"] in ("empty", "ready"), query


def test_f04_words_inside_a_compound_name_are_found(door, remember):
    ledger, parcel = remember("refreshLedgerSnapshot holds a table lock.", "MAX_PARCEL_WEIGHT is in grams.")
    assert firsts(door, "ledger snapshot") == firsts(door, "refreshLedgerSnapshot") == {ledger}
    assert firsts(door, "parcel weight") == {parcel}


def test_f05_scripts_without_spaces_are_searched_by_word(door, remember):
    chinese, japanese = remember("订单服务重启之前必须清空缓存", "請求書の再発行はバッチ処理で行う")
    assert firsts(door, "缓存") == firsts(door, "订单服务") == firsts(door, "存") == {chinese}
    assert firsts(door, "バッチ") == firsts(door, "再発行") == {japanese}


def test_f06_accents_do_not_matter_and_are_kept(door, remember):
    text = "A migração do catálogo falha sem índice."
    migration, report = remember(text, "O relatório sai na sexta.")
    for query in ("migração", "migracao catalogo", "ÍNDICE"):
        results = door.search(query)["results"]
        assert (results[0]["id"], results[0]["summary"]) == (migration, text)
        assert report not in [row["id"] for row in results], query


def test_f07_one_unmatched_word_does_not_empty_the_result(door, remember):
    [retries] = remember("Webhook retries stop after five attempts.")
    for query in ("why do our webhook retries suddenly give up?", "webhook retries pineapple"):
        assert firsts(door, query) == {retries}
        assert not door.search(query)["results"][0]["weak"]


def test_f08_stop_words_count_only_as_keywords(door, remember):
    _, not_in = remember("Wrap the backfill in a DO block.", "Use NOT IN only on non-null columns.")
    assert firsts(door, "NOT IN") == {not_in}
    vague = door.search("what is it")
    assert (vague["result_state"], vague["results"]) == ("empty", [])
    assert "too vague" in vague["warnings"][0]


@pytest.mark.parametrize("mode", MODES)
def test_f09_search_can_say_nothing(door, remember, mode):
    remember("We decided to keep invoices in the archive.")
    unknown = door.search("what did we decide about the submarine periscope", retrieval_mode=mode)
    assert all(row["weak"] for row in unknown["results"])
    assert not unknown["degraded"]
    assert not door.search("what did we decide about invoices", retrieval_mode=mode)["results"][0]["weak"]
    assert door.search("submarine periscope", retrieval_mode=mode)["result_state"] == "empty"


def test_f10_filters_apply_before_the_cut_off(door, acme, any_size):
    steps = [
        {"content": f"deploy checklist, deploy step {n}", "type": "note", "created_at": "2026-01-10"}
        for n in range(300)
    ]
    long = "We weighed the options at length. " * 80 + "Then we chose to deploy by hand."
    *_, decision = acme.save_all([*steps, {"content": long, "type": "decision", "created_at": "2026-03-09"}])
    acme.work("term_counts")
    assert door.found("deploy", limit=5, since="2026-03-01") == [decision]
    assert door.found("deploy", limit=5, type="decision") == [decision]


def test_f12_a_drifted_project_name_is_understood_or_suggested(door, open_door, acme):
    coupons = door.save("Coupons expire at midnight.")["id"]
    door.save("Not for every key.", project="shop-admin")
    assert door.found("coupons", "Shop") == door.found("coupons", " shop ") == [coupons]

    unknown = open_door(acme.new_key(projects=["shop"], scopes=["read"])).search("coupons", "shop-app")
    assert (unknown["result_state"], unknown["degraded"], unknown["results"]) == ("degraded", True, [])
    assert unknown["project_suggestions"] == ["shop"]
    assert "shop-app" in unknown["warnings"][0]
    assert unknown["source_status"] == {}
    assert not any(unknown["source_summary"].values())


def test_f21_a_deleted_memory_does_not_come_back(door, acme, remember, any_size):
    [walrus] = remember({"content": "Staging runs on the walrus cluster.", "session": "s1"})
    for mode in (*MODES, "deep"):
        assert door.found("walrus", retrieval_mode=mode) == [walrus]
    door.delete(walrus)
    for _ in ("at once", "after background work"):
        for mode in (*MODES, "deep"):
            assert door.found("walrus", retrieval_mode=mode) == []
        acme.work()


def test_f25_blank_optional_arguments_are_left_out(door):
    refunds = door.save("Refunds need a reason code.", type="decision", topic_path="payments")["id"]
    assert door.found("refunds", type="", topic_path=" ", tags=[], limit=None) == [refunds]


def test_f24_arguments_may_arrive_as_strings(door):
    tagged = door.save("The index is slow.", tags=["db", "perf"])["id"]
    door.save("The index page is slow.")
    assert door.found("index", tags='["db"]', limit="5") == [tagged]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"query": " "}, "query"),
        ({"query": "x" * 10_001}, "query"),
        ({"limit": 101}, "limit"),
        ({"retrieval_mode": "psychic"}, "retrieval_mode"),
        ({"topic_path": "../up"}, "topic_path"),
        ({"source_weights": {"lexical": -1}}, "source_weights.lexical"),
        ({"quer": "typo"}, "quer"),
    ],
)
def test_bad_arguments_are_refused_by_name(door, fields, named):
    door.save("Refunds need a reason code.")
    with pytest.raises(Refused) as refused:
        door.search(**{"query": "refunds", **fields})
    assert named in refused.value.body["fields"]


def test_f18_the_last_word_of_a_long_memory_is_found_and_shown(door):
    long = door.save("word é語🙂 " * 6_600 + "tailmarker")["id"]
    [row] = door.search("tailmarker")["results"]
    assert row["id"] == long
    assert row["summary"].endswith("tailmarker")
    assert len(row["summary"]) <= 500


def test_f26_an_oversized_reply_says_what_it_left_out(acme):
    ids = acme.save_all([f"Pricing rule {n}. " + "The pricing table has 1,200 rows. " * 2_900 for n in range(25)])
    assert sorted(acme.found("pricing", limit=100)) == ids

    reply = acme.tool("memory_search", project="shop", query="pricing", limit=100, include_grounding=True)
    assert len(reply.text) + len(json.dumps(reply.data)) < 30_000
    assert json.loads(reply.text) == reply.data
    shown = [row["id"] for row in reply.data["results"]]
    assert len(shown) >= 8
    assert sorted(shown + reply.data["left_out_ids"]) == ids
    assert any("left out" in warning for warning in reply.data["warnings"])
