from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from accounts.actor import Actor
from gateway.credentials import admit


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        return None, admit(request.headers)


class HasKey(BasePermission):
    """DRF allows everybody by default. What a key may do is decided below the doors."""

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Actor)


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An API key. `X-API-Key` works too."}
