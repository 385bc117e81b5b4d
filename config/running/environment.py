"""From environment variables to a configured Django."""

import gc
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from config.local import places
from config.problems import OperatorError

REQUIRED = ("DATABASE_URL", "REDIS_URL", "CAIRN_SECRET_KEY")
# Names a folder in which web processes keep their counts, so that whichever one is scraped can add them all up.
SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"


def missing_settings() -> list[str]:
    return [name for name in REQUIRED if not os.environ.get(name)]


def settings_module(environment: Mapping[str, str]) -> str:
    # A developer's shell may well name the settings of another Django project.
    if (named := environment.get("DJANGO_SETTINGS_MODULE", "")).startswith("config.settings."):
        return named
    behind_tls = environment.get("CAIRN_PUBLIC_URL", "").startswith("https://")
    return "config.settings.production" if behind_tls else "config.settings.base"


@contextmanager
def loading() -> Iterator[None]:
    """Imports make objects that last, so searching them for garbage only delays the start and, later, requests."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def set_up_django() -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    if missing := missing_settings():
        raise OperatorError(f"Set {' and '.join(missing)}, or run `cairn serve`, which provides its own.")
    if not os.environ["DATABASE_URL"].startswith(("postgres://", "postgresql://")):
        raise OperatorError("DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE.")
    if not os.environ["REDIS_URL"].startswith(("redis://", "rediss://")):
        raise OperatorError("REDIS_URL must look like redis://:PASSWORD@HOST:6379/0.")
    if not re.fullmatch(r"(https?://[^/\s]+/?)?", os.environ.get("CAIRN_PUBLIC_URL", "")):
        raise OperatorError("CAIRN_PUBLIC_URL must look like https://cairn.example.com, with no path.")
    # `CAIRN_X=` in an environment file means "not set".
    for name in [name for name, value in os.environ.items() if name.startswith("CAIRN_") and not value.strip()]:
        del os.environ[name]
    os.environ.update(
        DJANGO_SETTINGS_MODULE=settings_module(os.environ),
        CAIRN_CACHE_DIR=str(places.cache_dir()),
        CAIRN_DATA_DIR=str(places.data_dir()),
    )
    try:
        with loading():
            django.setup()
    except ImproperlyConfigured as error:
        raise OperatorError(str(error)) from error
