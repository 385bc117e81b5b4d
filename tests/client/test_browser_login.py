import pytest

from tests.people import Person
from tests.tenants import http, ok


@pytest.fixture
def log_in(machine, acme, monkeypatch):
    """Runs `cairn login`. `decide` plays the person at the browser, and returns the address that they are sent to."""

    def run(decide):
        def browse(page):
            redirect = decide(page)
            assert http.get(redirect.replace("state=", "state=forged")).status_code == 404
            assert "close this tab" in http.get(redirect).text

        monkeypatch.setattr("webbrowser.open", browse)
        return machine.cairn(machine.home, "login", acme.url)

    return run


def test_an_approved_login_leaves_one_working_key(machine, shop, acme, log_in):
    result = log_in(Person.behind(acme).approve)

    assert f"as {acme.email} in {acme.name}" in result.out
    assert machine.cairn(shop, "--json", "save", "It works.").data["author"] == acme.email
    newest = ok(acme.get("/keys"))["results"][0]
    assert (newest["name"][:9], newest["scopes"], newest["is_grant"]) == ("cairn on ", ["read", "write"], False)


def test_the_key_is_no_wider_than_what_was_approved(machine, shop, acme, log_in):
    acme.save("In the shop.")
    acme.save("In the blog.", project="blog")

    log_in(lambda page: Person.behind(acme).approve(page, access="read", projects=["shop"]))

    shown = machine.cairn(machine.home, "context").out
    assert "In the shop." in shown and "blog" not in shown
    assert "needs the 'write' scope" in machine.cairn(shop, "save", "No.").err


def test_a_denied_login_stores_nothing(machine, acme, log_in):
    result = log_in(lambda page: Person.behind(acme).post(page, deny="").headers["Location"])

    assert result.code == 1 and "not approved" in result.err
    assert not (machine.home / ".config").exists()
