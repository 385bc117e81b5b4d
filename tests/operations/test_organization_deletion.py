from io import StringIO

import pytest
from django.apps import apps
from django.core.management import call_command
from oauth2_provider.models import AccessToken

from accounts.bootstrap import bootstrap
from accounts.models import Organization, User
from accounts.tenancy import TenantRow
from operations import organization_deletion
from tests.oauth import OAuthClient, query_of
from tests.people import Person
from tests.tenancy.test_boundary import build_world, stored
from tests.tenants import Caller, ok


def tables_with_rows(organization_id):
    models = [model for model in apps.get_models() if issubclass(model, TenantRow)]
    return {model.__name__ for model in models if model._base_manager.filter(organization_id=organization_id).exists()}


def test_access_ends_at_once_and_every_row_goes(server, globex, monkeypatch):
    monkeypatch.setattr(organization_deletion, "ROWS_A_STEP", 7)
    owner, ids = build_world(server)
    owner.save_all([{"content": f"Note {n}.", "session": f"s{n}", "tags": ["x"]} for n in range(10)])
    owner.save("A newer note.", replaces=[owner.save("An older note.")["id"]])
    ok(owner.post("/invitations", {"email": "new@example.test"}, headers={"Idempotency-Key": "1"}))
    ok(owner.post("/imports", files={"file": ("notes.md", b"# Notes\n\nText.")}, data={"project": "blog"}))
    owner.new_key(projects=["shop"])
    owner.tool("mem_feedback", id=ids["observation"], verdict="helpful")
    owner.tool("session_log", project="shop", session_id="s1", message="Looked around.")
    owner.work()
    bootstrap(org=globex.name, email=owner.email, role="member")
    globex.save("Untouched.")
    neighbour, filled = stored(globex.id), tables_with_rows(owner.id)
    assert len(filled) > 15

    assert owner.post("/organization/delete", {"confirm": owner.name}).status_code == 202
    assert owner.get("/projects").status_code == 401
    owner.work("deleted_organizations")

    assert tables_with_rows(owner.id) == set()
    assert not Organization.objects.filter(pk=owner.id).exists()
    assert stored(globex.id) == neighbour
    assert list(User.objects.filter(email__endswith=f"@{owner.name}.test").values_list("email")) == [(owner.email,)]


@pytest.mark.parametrize(("role", "confirm", "status"), [("admin", "{}", 403), ("owner", "{}x", 400)])
def test_it_takes_an_owner_and_the_exact_name(acme, role, confirm, status):
    reply = acme.member(role=role).post("/organization/delete", {"confirm": confirm.format(acme.name)})
    assert reply.status_code == status
    ok(acme.get("/projects"))


def test_the_operator_can_delete_one_and_its_name_is_free_again(acme):
    acme.save("Old.")
    call_command("delete-org", "--org", acme.name, "--confirm", acme.name, stdout=StringIO())
    assert acme.get("/projects").status_code == 401
    acme.headers["Authorization"] = f"Bearer {bootstrap(org=acme.name, email=acme.email)}"
    assert ok(acme.get("/usage"))["observations"] == 0


def test_oauth_grants_end_with_their_organisation(server, acme, globex):
    person, editor, neighbour = Person.behind(acme), OAuthClient(server), OAuthClient(server)
    grant, other_grant = editor.connect(person), neighbour.connect(Person.behind(globex))
    grant.save("Saved through a grant.")
    editor.tokens = ok(editor.refresh())
    unused_code = query_of(person.approve(editor.authorize_url()))["code"]

    ok(acme.post("/organization/delete", {"confirm": acme.name}))
    assert Caller(server, editor.tokens["access_token"]).get("/me").status_code == 401
    assert editor.refresh().status_code == 400
    acme.work("deleted_organizations")

    assert tables_with_rows(acme.id) == set()
    assert (editor.refresh().status_code, editor.exchange(unused_code).status_code) == (400, 400)
    # What stays is the token of the client's own registration, which is nobody's.
    assert not AccessToken.objects.filter(application__client_id=editor.id, user__isnull=False).exists()
    ok(other_grant.get("/me"))
