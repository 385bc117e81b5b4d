"""Suggesting a topic key, as engram does: a family and a slug, such as `bug/cart-total-is-rounded-twice`."""

import re

_FAMILIES = {
    "architecture": ("design", "adr", "refactor"),
    "bug": ("bugfix", "fix", "incident", "hotfix"),
    "decision": (),
    "pattern": ("convention", "guideline"),
    "config": ("setup", "infra", "infrastructure", "ci"),
    "discovery": ("investigation", "root_cause"),
    "learning": ("learn",),
    "session": ("session_summary",),
}
_FAMILY_OF = {word: family for family, words in _FAMILIES.items() for word in (family, *words)}


def suggest_topic_key(type: str, title: str, content: str) -> str:
    family = _family(type.strip().lower(), f"{title} {content}".lower())
    slug = _slug(title) or _slug(" ".join(content.split(maxsplit=8)[:8]))
    return f"{family}/{slug.removeprefix(f'{family}-') or 'general'}"


def _family(type: str, text: str) -> str:
    if type in _FAMILY_OF:
        return _FAMILY_OF[type]
    mentioned = {_FAMILY_OF[word] for word in re.findall(r"[a-z_]+", text) if word in _FAMILY_OF} - {"session"}
    fallback = "topic" if type == "manual" else _slug(type)[:19] or "topic"
    return next((family for family in _FAMILIES if family in mentioned), fallback)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:100].rstrip("-")
