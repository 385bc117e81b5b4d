"""Connect an agent: a key, the configuration for its client, and a sign when its first call arrives."""

import shlex
from typing import Any

from django.conf import settings
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts import keys
from accounts.actor import Actor
from accounts.errors import Invalid
from accounts.models import ApiKey
from accounts.projects.names import normalize
from client import snippets
from console.access import MemberRequest, form_page, page
from console.forms import parse_form, problems
from operations.inputs.base import Input
from operations.inputs.fields import Choice, Id, Text


class ConnectInput(Input):
    agent = Choice(list(snippets.AGENTS), default="claude-code")
    project = Text(default="")
    via = Choice(["command", "key", "oauth"], default="command")


class SignInput(Input):
    key = Id(required=False)


@form_page
def connect(request: MemberRequest, actor: Actor) -> HttpResponse:
    asked = parse_form(ConnectInput, request.POST if request.method == "POST" else request.GET)
    name, project, url = asked["agent"], normalize(asked["project"]), settings.PUBLIC_URL
    agent = snippets.AGENTS[name]
    context: dict[str, Any] = {
        **asked,
        "agents": snippets.AGENTS,
        "chosen": agent,
        "snippet": snippets.snippet(name, url, project, asked["via"]),
        "commands": "\n".join(
            [
                snippets.install_command(url),
                f"cairn login {url}",
                shlex.join(["cairn", "connect", name, *(["--project", project] if project else [])]),
            ]
        ),
        "mcp_url": snippets.mcp_url(url, project),
        "key_variable": snippets.KEY_VARIABLE,
    }
    if request.method == "POST":
        try:
            key, secret = keys.create_key(actor, name=agent.label, agent=name)
            context |= {"key": key, "secret": secret, "export": f"export {snippets.KEY_VARIABLE}={secret}"}
        except Invalid as refusal:
            context |= problems(refusal)
    context["watched"] = context.get("key") or _last_used_key(actor)
    return render(request, "console/connect/page.html", context)


@page
def sign(request: MemberRequest, actor: Actor) -> HttpResponse:
    key_id = parse_form(SignInput, request.GET).get("key")
    key = None if key_id is None else keys.get_key(actor, key_id)
    watched = key or _last_used_key(actor)
    if not (watched and watched.last_used_at):
        return HttpResponse(status=204)  # which tells htmx to leave the page alone, and ask again
    return render(request, "console/connect/sign.html", {"watched": watched})


def _last_used_key(actor: Actor) -> ApiKey | None:
    """A login or an OAuth grant makes its key out of this page's sight."""
    own = keys.list_keys(actor).filter(member_id=actor.member_id, revoked_at=None).prefetch_related(None)
    return own.order_by(F("last_used_at").desc(nulls_last=True)).first()


urlpatterns = [path("connect", connect, name="connect"), path("connect/sign", sign, name="connect_sign")]
