import json
from datetime import timedelta
from io import StringIO

from django.core.management import call_command
from django.utils import timezone

from accounts.models import ApiKey
from tests.tenants import Caller, ok


def works(caller):
    statuses = {caller.get("/me").status_code, caller.rpc("tools/list").status_code}
    assert statuses in ({200}, {401})
    return statuses == {200}


def test_a_key_is_shown_once_and_stored_as_a_hash(acme, server):
    made = ok(acme.post("/keys", {"name": "laptop"}))
    assert (made["scopes"], made["projects"], made["last_used_at"]) == (["read", "write"], None, None)
    assert made["key"][6:-4] not in str(ApiKey.objects.values().get(pk=made["id"])) + acme.get("/audit").text
    ok(Caller(server, None).request("GET", "/me", headers={"X-API-Key": made["key"]}))
    read = ok(acme.get(f"/keys/{made['id']}"))
    assert ("key" in read, read["hint"][-4:], read["last_used_at"] is None) == (False, made["key"][-4:], False)


def test_revoking_rotating_and_expiry_end_a_key_at_once(acme, server):
    revoked, rotated, expired = (acme.new_key() for _ in range(3))
    assert all(map(works, (revoked, rotated, expired)))
    ok(acme.delete(f"/keys/{revoked.key_id}"))
    successor = Caller(server, ok(acme.post(f"/keys/{rotated.key_id}/rotate"))["key"])
    ApiKey.objects.filter(pk=expired.key_id).update(expires_at=timezone.now())
    assert list(map(works, (revoked, rotated, expired, successor))) == [False, False, False, True]


def test_a_key_never_makes_a_wider_one(acme):
    acme.save("x", project="blog")
    tomorrow = timezone.now() + timedelta(days=1)
    narrow = acme.new_key(projects=["shop"], expires_at=tomorrow.isoformat())
    for wider in ({"scopes": ["admin"]}, {"projects": ["blog"]}, {"service": True}, {"expires_at": "2999-01-01"}):
        assert narrow.post("/keys", {"name": "wider", **wider}).status_code in (400, 403), wider
    child = ok(narrow.post("/keys", {"name": "child"}))
    assert (child["projects"], child["expires_at"]) == (["shop"], tomorrow.isoformat())
    assert acme.new_key().post(f"/keys/{acme.key_id}/rotate").status_code == 403
    assert acme.post(f"/keys/{acme.member().key_id}/rotate").status_code == 403


def test_a_key_has_no_more_rights_than_its_member_has_now(acme):
    member = acme.member(role="admin")
    member.save("As an admin.")
    ok(acme.patch(f"/members/{member.member_id}", {"role": "viewer"}))
    assert ok(member.get("/me"))["scopes"] == ["read"]
    assert "viewer role" in member.post("/observations", {"project": "shop", "content": "x"}).json()["error"]
    ok(acme.delete(f"/members/{member.member_id}"))
    assert not works(member)
    assert acme.listed()[0]["author"] == member.email


def test_bootstrap_creates_only_what_is_missing(acme, server):
    def bootstrap(*arguments):
        output = StringIO()
        call_command("bootstrap", "--org", acme.name.upper(), "--json", *arguments, stdout=output)
        return ok(Caller(server, json.loads(output.getvalue())["key"]).get("/me"))

    again = bootstrap("--email", acme.email.upper(), "--role", "viewer")
    assert (again["organization"], again["role"], again["scopes"]) == (acme.name, "owner", ["read", "write", "admin"])
    assert bootstrap("--email", f"new@{acme.name}.test", "--role", "viewer")["scopes"] == ["read"]
    assert len(ok(acme.get("/members"))["results"]) == 2


def test_an_empty_list_of_rights_does_not_mean_all_of_them(acme):
    for rights in ({"scopes": []}, {"projects": []}, {"projects": [""]}, {"projects": ""}):
        assert acme.post("/keys", {"name": "ci", **rights}).json()["fields"].keys() == rights.keys()


def test_a_guest_without_projects_is_told_whom_to_ask(acme):
    guest = acme.member(role="guest")
    for project in ("", "shop"):
        assert "Ask an admin" in guest.post("/observations", {"project": project, "content": "x"}).json()["error"]
