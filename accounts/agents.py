"""Agents: stable names such as `claude-code`, each with a retrieval profile. They grant no access."""

import re

from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.actor import Actor
from accounts.errors import Invalid, NotFound
from accounts.models import Agent

DEFAULT_AGENT = "default"


def normalize_agent(name: str | None) -> str:
    return re.sub(r"\s", "_", (name or "").strip().lower()) or DEFAULT_AGENT


def list_agents(actor: Actor) -> QuerySet[Agent]:
    actor.require("read")
    return Agent.objects.filter(organization_id=actor.organization_id).order_by("name")


def get_agent(actor: Actor, name: str) -> Agent:
    agent = list_agents(actor).filter(name=normalize_agent(name)).first()
    if agent is None:
        raise NotFound("No such agent.")
    return agent


@transaction.atomic
def ensure_agent(actor: Actor, name: str) -> Agent:
    """The agent of this name, created if new. The caller has checked the actor's rights."""
    agent, created = Agent.objects.get_or_create(organization_id=actor.organization_id, name=normalize_agent(name))
    if created:
        audit.record(actor, "agent.created", agent.name)
    return agent


@transaction.atomic
def delete_agent(actor: Actor, name: str) -> str:
    """Forget an agent's profile. Keys and memories keep its name."""
    actor.require("write")
    if normalize_agent(name) == DEFAULT_AGENT:
        raise Invalid("The default profile cannot be deleted. Change its fields instead.")
    agent = get_agent(actor, name)
    audit.record(actor, "agent.deleted", agent.name, profile=agent.profile)
    agent.delete()
    return agent.name
