import http.client
import json
import socket
from urllib.parse import urlsplit

import pytest

from tests.doors import Refused
from tests.tenants import Caller, ok

ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def labels(count):
    return [f"label-{n}" for n in range(count)]


@pytest.mark.parametrize(
    ("field", "make", "limit"),
    [
        ("content", "x".__mul__, 100_000),
        ("title", "語".__mul__, 500),
        ("tags", labels, 50),
        ("files", labels, 100),
        ("topic_key", "k".__mul__, 120),
    ],
)
def test_a_limit_is_reachable_and_one_more_is_refused_by_name(door, acme, field, make, limit):
    with pytest.raises(Refused, match=f"{field}.*{limit:,}") as refusal:
        door.save(**{"content": "Text.", field: make(limit + 1)})
    assert list(refusal.value.body["fields"]) == [field]
    assert acme.listed() == []
    id = door.save(**{"content": "Text.", field: make(limit)})["id"]
    with pytest.raises(Refused, match=f"{field}.*{limit:,}"):
        door.update(id, **{field: make(limit + 1)})
    assert acme.listed()[0][field] == make(limit)


def test_a_batch_holds_a_thousand_rows(acme):
    rows = [{"project": "shop", "content": "Same."}] * 1001
    assert "1,000 rows at most" in acme.post("/observations/batch", {"observations": rows}).json()["error"]
    assert ok(acme.post("/observations/batch", {"observations": rows[1:]}))["unchanged"] == 999


def test_f18_a_long_text_is_stored_whole(door, acme):
    text = "ascii é語🙂 " * 5_999 + "tailmarker"
    id = door.save(text)["id"]
    assert (door.read(id), door.found("tailmarker")) == (text, [id])
    door.update(id, content=f"{text} endmarker")
    assert (door.read(id), door.found("endmarker")) == (f"{text} endmarker", [id])


@pytest.mark.parametrize(("bad", "stored"), [("\x00", " "), ("\ud83d ", "\ufffd ")], ids=["NUL", "surrogate"])
def test_f19_what_postgres_cannot_store_is_cleaned_everywhere(door, acme, bad, stored):
    text, clean = f"build log{bad}linker failed", f"build log{stored}linker failed"
    id = door.save(text, title=text, tags=[text], files=[text], metadata={text: [text]}, session=text, topic_key=text)[
        "id"
    ]
    row = ok(acme.get(f"/observations/{id}"))
    assert [row["content"], row["title"], *row["tags"], *row["files"], row["session"]] == [clean] * 5
    assert row["metadata"] == {clean: [clean]}
    assert door.found("linker") == door.found(f"linker{bad}", author=None) == [id]
    with pytest.raises(Refused, match="Unknown argument"):
        door.save("x", **{text: 1})
    acme.work()
    assert ok(acme.get("/status"))["backlog"] == 0


def test_f24_arguments_may_arrive_as_strings(door, acme):
    first = door.save("Index the ledger.", tags='["db","perf"]', metadata='{"pr":7}')["id"]
    second = door.save("Vacuum the ledger.", tags="db")["id"]
    door.save("[1, 2]", tags="a, b")
    assert [(row["content"], row["tags"], row["metadata"]) for row in reversed(acme.listed())] == [
        ("Index the ledger.", ["db", "perf"], {"pr": 7}),
        ("Vacuum the ledger.", ["db"], {}),
        ("[1, 2]", ["a", "b"], {}),
    ]
    assert set(door.found("ledger", tags='["db"]', limit="5")) == {first, second}


@pytest.mark.parametrize(
    "fields",
    [
        {"content": ["x"]},
        {"content": "\x00"},
        {"tags": {"a": 1}},
        {"tags": [["a"]]},
        {"metadata": [1]},
        {"metadata": '{"a": 1e999}'},
        {"metadata": json.dumps(nested(40))},
        {"metadata": "[" * 100_000},
        {"created_at": "yesterday"},
        {"created_at": 5},
        {"created_at": "0001-01-01T00:00:00+05:00"},
        {"created_at": "2999-01-01"},
        {"replaces": [2**70]},
        {"project": "*"},
        {"project": "x" * 300},
    ],
    ids=lambda fields: str(fields)[:40],
)
def test_a_wrong_value_is_refused_by_name_and_stores_nothing(door, acme, fields):
    with pytest.raises(Refused) as refusal:
        door.save(**{"content": "Text."} | fields)
    assert next(iter(refusal.value.body["fields"])).startswith(next(iter(fields)))
    assert ok(acme.get("/projects"))["results"] == []


@pytest.mark.parametrize("path", ["/observations", "/mcp"])
@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"[" * 200_000, 400, "32 levels"),
        (json.dumps(nested(33)).encode(), 400, "32 levels"),
        (b'{"content": NaN}', 400, "not valid JSON"),
        (b'{"content": "\xff"}', 400, "not valid JSON"),
        (b'{"content": ' + b"9" * 5_000 + b"}", 400, "not valid JSON"),
        (b" " * (16 * 2**20 + 1), 413, "16 MB"),
    ],
    ids=["very deep", "deep", "NaN", "not UTF-8", "long number", "large"],
)
@pytest.mark.parametrize("is_chunked", [False, True], ids=["whole", "chunked"])
def test_a_bad_body_is_refused_with_its_cause(acme, path, body, status, cause, is_chunked):
    response = acme.request("POST", path, headers=ACCEPT, content=iter([body[:5], body[5:]]) if is_chunked else body)
    assert (response.status_code, cause in response.text) == (status, True)


def test_a_huge_number_in_metadata_leaves_the_memory_usable(acme, door):
    saved = door.save("The sun weighs a lot.", metadata={"kg": [1.989e30, 0.5]})
    door.update(saved["id"], title="Sun")
    assert acme.listed()[0]["metadata"] == {"kg": ["1.989e+30", 0.5]}
    assert "1.989e+30" in acme.get("/export").text


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        (b"GET /api/v1/me?a=" + b"a" * 70_000 + b" HTTP/1.1\r\n\r\n", "65,535 bytes"),
        (b"GET /api/v1/me HTTP/1.1\r\nEndless: ".ljust(2**20 + 1, b"a"), "1 MB"),
        (b"GET /api/v1/projects/my shop HTTP/1.1\r\n\r\n", "%-encoded"),
    ],
    ids=["long URL", "endless header", "space"],
)
def test_a_request_that_cannot_be_read_is_refused_with_its_cause(server, head, cause):
    with socket.create_connection(("127.0.0.1", urlsplit(server).port), timeout=30) as connection:
        connection.sendall(head)
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        assert (reply.status, cause in json.load(reply)["error"]) == (400, True)


def test_a_chunked_body_a_byte_order_mark_and_curls_content_type_all_work(acme):
    body = (
        b'\xef\xbb\xbf{"project": "shop", "content": "Chunked.", "metadata": {"big": 123456789012345678901234567890}}'
    )
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "text/html"}
    saved = ok(acme.request("POST", "/observations/", content=iter([body[:9], body[9:]]), headers=headers))
    assert (saved["content"], saved["metadata"]) == ("Chunked.", {"big": "123456789012345678901234567890"})


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/nothing", 404),
        ("PUT", "/observations", 405),
        ("GET", f"/observations/{10**30}", 404),
        ("DELETE", f"/observations/{10**30}", 404),
        ("GET", "/projects/a%00b", 404),
        ("GET", "/observations?cursor=%00", 400),
        ("GET", "/observations?cursor=abc", 400),
        ("GET", "/observations?limit=0", 400),
        ("GET", "/observations?projekt=shop", 400),
    ],
)
def test_every_error_has_the_same_shape(acme, method, path, status):
    response = acme.request(method, path)
    assert response.status_code == status
    assert response.json().keys() >= {"ok", "error", "code", "fields"}


@pytest.mark.parametrize("header", ["Bearer", "Bearer ${CAIRN_KEY}", "Basic YTpi", "Bearer cairn_" + "0" * 72])
def test_a_bad_key_is_a_401(server, header):
    response = Caller(server, None).request("GET", "/me", headers={"Authorization": header})
    assert (response.status_code, response.json()["error"]) == (401, "Invalid API key")
