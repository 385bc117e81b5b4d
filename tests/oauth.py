"""An OAuth client, step by step, as an editor would be."""

import base64
import hashlib
import json
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.people import other_machine
from tests.tenants import Caller, http, ok

REDIRECT = "http://localhost:7777/callback"


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def register(server, **metadata):
    metadata = {"client_name": "Editor", "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none"} | metadata
    return http.post(f"{server}/oauth/register", content=json.dumps(metadata), headers=other_machine())


class OAuthClient:
    def __init__(self, server, client_id=None, redirect=REDIRECT):
        self.server, self.redirect, self.verifier = server, redirect, secrets.token_urlsafe(48)
        self.id = client_id or ok(register(server, redirect_uris=[redirect]))["client_id"]

    def authorize_url(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).decode().rstrip("=")
        asked = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": self.redirect,
            "state": "s1",
            "scope": "read write",
            "resource": f"{self.server}/mcp",
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        } | changes
        return f"{self.server}/oauth/authorize?{urlencode({name: value for name, value in asked.items() if value})}"

    def post(self, path, **form):
        return http.post(f"{self.server}/oauth/{path}", data={"client_id": self.id} | form, headers=other_machine())

    def exchange(self, code, /, **changes):
        form = {"code": code, "redirect_uri": self.redirect, "code_verifier": self.verifier}
        return self.post("token", **({"grant_type": "authorization_code"} | form | changes))

    def refresh(self, **changes):
        return self.post("token", grant_type="refresh_token", refresh_token=self.tokens["refresh_token"], **changes)

    def connect(self, person, url=None, **choices):
        self.tokens = ok(self.exchange(query_of(person.approve(url or self.authorize_url(), **choices))["code"]))
        return Caller(self.server, self.tokens["access_token"])
