"""Settings from environment variables. A blank counts as not set, and a bad value gets a sentence with the fix."""

import os
import re

from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    # Not django-environ's, which takes a secret that starts with $ for the name of another variable.
    return os.environ.get(name, "").strip() or default


def required(name: str) -> str:
    if value := text(name):
        return value
    raise ImproperlyConfigured(f"Set {name}.")


def words(name: str) -> list[str]:
    return text(name).lower().replace(",", " ").split()


def choice(name: str, *choices: str) -> str:
    """The first choice is the default."""
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"Set {name} to one of: {', '.join(choices)}.")
    return value


def is_on(name: str) -> bool:
    """A switch that is on by default."""
    value = text(name, "on").lower()
    if value not in ("on", "1", "true", "yes", "off", "0", "false", "no"):
        raise ImproperlyConfigured(f"Set {name} to on or off.")
    return value in ("on", "1", "true", "yes")


def count(name: str, default: int) -> int:
    value = text(name, str(default))
    if not re.fullmatch(r"[0-9]{1,18}", value):
        raise ImproperlyConfigured(f"Set {name} to a whole number, in digits alone.")
    return int(value)


def seconds(name: str, default: float) -> float:
    value = text(name, str(default))
    if not re.fullmatch(r"[0-9]{0,6}\.?[0-9]{1,6}", value):
        raise ImproperlyConfigured(f"Set {name} to a number of seconds, such as {default}.")
    return float(value)
