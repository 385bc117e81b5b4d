import re
import secrets
from urllib.parse import urlsplit

import pytest

from tests.people import new_address
from tests.tenants import http, ok


class Mailbox:
    def __init__(self, outbox):
        self.outbox = outbox

    def link_for(self, email):
        [*_, message] = [message for message in self.outbox if message.to == [email]]
        return re.search(r"http://\S+", message.body)[0]


@pytest.fixture
def mail(settings, mailoutbox):
    """Turns the sending of mail on."""
    settings.SENDS_MAIL = True
    return Mailbox(mailoutbox)


@pytest.fixture
def invite():
    """`invite(tenant)` gives the address and the link, which is None if it was mailed."""

    def make(tenant, email=None, **fields):
        email = email or new_address()
        return email, ok(tenant.post("/invitations", {"email": email, **fields}))["link"]

    return make


@pytest.fixture(scope="session")
def provider_url():
    from oidc_provider_mock import run_server_in_thread

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with run_server_in_thread() as running:
            yield f"http://localhost:{running.server_port}"


class Provider:
    """A real OpenID Connect provider on loopback, configured as `okta`."""

    def __init__(self, url):
        self.url = url
        self.settings = {"server_url": url, "oauth_pkce_enabled": True, "domains": ["*"]}

    def sign_in(self, person, email, *, then="/", sub=None, **claims):
        sub = sub or secrets.token_hex(8)
        claims = {
            name: value
            for name, value in ({"email": email, "email_verified": True} | claims).items()
            if value is not None
        }
        http.put(f"{self.url}/users/{sub}", json=claims).raise_for_status()
        there = person.post("/accounts/oidc/okta/login/", next=then).headers["Location"]
        assert urlsplit(there).netloc == urlsplit(self.url).netloc
        return person.get(http.post(there, data={"sub": sub}).headers["Location"])


@pytest.fixture
def okta(settings, provider_url):
    provider = Provider(provider_url)
    app = {"provider_id": "okta", "name": "Okta", "client_id": "cairn", "secret": "s", "settings": provider.settings}
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}
    return provider
