"""Agent profiles: how an agent's searches are run unless the request says otherwise. They grant no access."""

from dataclasses import dataclass, field

from accounts.actor import Actor
from accounts.agents import DEFAULT_AGENT, normalize_agent
from accounts.models import Agent


@dataclass(frozen=True, kw_only=True)
class Profile:
    id: str = DEFAULT_AGENT
    retrieval_mode: str = "balanced"
    sources: list[str] = field(default_factory=lambda: ["lexical", "semantic", "related"])
    source_weights: dict[str, float] = field(default_factory=dict)
    default_project: str | None = None
    topic_prefixes: list[str] = field(default_factory=list)
    auto_escalate: bool = False
    escalate_min_results: int = 4
    escalate_min_top_score: float = 0.72
    query_expansion: bool = True


def profile_for(actor: Actor, agent_id: str | None = None) -> Profile:
    """The named agent's profile, else that of the key's agent, over the `default` one, over the built-in values."""
    name = normalize_agent(agent_id or actor.agent)
    agents = Agent.objects.raw(
        "SELECT id, name, profile FROM accounts_agent WHERE organization_id = %s AND name IN (%s, %s)",
        [actor.organization_id, DEFAULT_AGENT, name],
    )
    stored = {agent.name: agent.profile for agent in agents}
    return Profile(id=name, **(stored.get(DEFAULT_AGENT, {}) | stored.get(name, {})))
