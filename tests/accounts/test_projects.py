import pytest

from accounts.projects.names import normalize_remote
from tests.doors import Refused
from tests.tenants import ok


def names(caller):
    return sorted(project["name"] for project in ok(caller.get("/projects"))["results"])


@pytest.mark.parametrize(
    ("text", "remote"),
    [
        ("git@git.example.test:Acme/Shop.git", "git.example.test/acme/shop"),
        ("git.example.test:acme/shop", "git.example.test/acme/shop"),
        ("https://me:p@ss@git.example.test/acme/shop/", "git.example.test/acme/shop"),
        ("ssh://git@git.example.test:2222/acme/shop.git", "git.example.test/acme/shop"),
        ("c:\\work\\demo", None),
        ("team:shop", None),
    ],
)
def test_every_spelling_of_a_remote_is_one(text, remote):
    assert normalize_remote(text) == remote


def test_f12_a_name_that_drifts_finds_its_project_or_is_told_of_it(door, acme):
    id = door.save("Coupons expire at midnight.")["id"]
    door.save("Another.", project=" Shop ")
    assert names(acme) == ["shop"]
    assert door.found("coupons", "SHOP") == [id]
    assert "resembles: shop" in door.save("A slip.", project="shop-app")["warnings"][0]
    assert door.save("Unlike any.", project="blog")["warnings"] == []


def test_f13_clones_agree_and_another_repository_of_the_same_name_does_not(door, acme):
    id = door.save("From the first clone.", project="git@git.example.test:acme/shop.git")["id"]
    assert door.in_context("https://git.example.test/acme/shop") == door.in_context("shop") == [id]
    assert ok(acme.get("/projects/resolve", remote="ssh://git@git.example.test/acme/shop.git"))["name"] == "shop"
    assert acme.get("/projects/resolve", remote="git@git.example.test:other/shop.git").status_code == 404
    door.save("From another.", project="git@git.example.test:other/shop.git")
    assert names(acme) == ["other/shop", "shop"]


def test_a_renamed_project_still_answers_to_its_old_name(acme):
    acme.save("Anything.")
    assert acme.member().patch("/projects/shop", {"name": "store"}).status_code == 403
    assert ok(acme.patch("/projects/shop", {"name": "Store"}))["aliases"] == ["shop"]
    assert acme.save("More.", project="shop")["project"] == "store"
    assert acme.post("/projects", {"name": "shop"}).status_code == 409


def test_a_closed_project_looks_unknown_to_all_but_admins_and_its_members(open_door, acme):
    listed, other = acme.member("listed"), acme.member("other")
    ok(acme.post("/projects", {"name": "vault", "is_open": False, "members": [listed.email]}))
    id = open_door(listed).save("Walrus.", project="vault")["id"]
    assert open_door(acme).found("walrus", "vault") == [id]
    assert (names(other), open_door(other).context("vaults")["project_suggestions"]) == ([], [])
    with pytest.raises(Refused, match="cannot write"):
        open_door(other).save("Mine now.", project="vault")


def test_a_guest_has_only_listed_projects_creates_none_and_sees_no_members(open_door, acme):
    acme.save_all([{"content": "x", "project": name} for name in ("shop", "blog")])
    guest = acme.member("guest", "guest")
    ok(acme.patch(f"/members/{guest.member_id}", {"projects": ["blog"]}))
    assert names(guest) == ["blog"]
    assert open_door(guest).save("Allowed.", project="blog")["outcome"] == "created"
    for project in ("shop", "new"):
        with pytest.raises(Refused, match=r"You may use: blog\."):
            open_door(guest).save("Refused.", project=project)
    assert guest.get("/members").status_code == 403


def test_the_organisations_own_project_is_one_and_open(acme):
    for name in ("one", "two"):
        ok(acme.post("/projects", {"name": name, "is_shared": True}))
    assert [project["name"] for project in ok(acme.get("/projects"))["results"] if project["is_shared"]] == ["two"]
    assert acme.patch("/projects/two", {"is_open": False}).status_code == 400


def test_a_name_is_the_same_however_its_accents_are_encoded(acme):
    acme.save("One.", project="caf\u00e9")
    acme.save("Two.", project="Cafe\u0301")
    assert names(acme) == ["caf\u00e9"]
