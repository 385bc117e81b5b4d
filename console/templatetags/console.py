"""`{% load console %}`: the small pieces that every page uses."""

from datetime import datetime
from functools import cache

from django import template
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from console.navigation import sidebar

register = template.Library()
register.simple_tag(sidebar)

UNITS = [(86_400, "d"), (3_600, "h"), (60, "min")]
DAYS_SHOWN_AS_AGE = 30


@register.simple_tag
@cache
def asset(name: str) -> str:
    return static(f"console/{name}")


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', asset("icons.svg"), name)


@register.filter
def ago(moment: datetime | None, otherwise: str = "never") -> str:
    """`3 h ago`, `in 5 d` or a date, with the exact time as its tooltip."""
    if not moment:
        return otherwise
    seconds = (timezone.now() - moment).total_seconds()
    if abs(seconds) > DAYS_SHOWN_AS_AGE * 86_400:
        words = f"{moment.day} {moment:%b %Y}"
    elif span := next((f"{round(abs(seconds) / size)} {unit}" for size, unit in UNITS if abs(seconds) >= size), ""):
        words = f"{span} ago" if seconds > 0 else f"in {span}"
    else:
        words = "just now"
    # Nothing here comes from a user, and a list shows too many of these to escape each.
    return SafeString(f'<time datetime="{moment:%Y-%m-%dT%H:%M:%SZ}" title="{moment:%F %T} UTC">{words}</time>')
