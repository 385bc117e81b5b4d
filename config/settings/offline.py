"""For tools that only read the code: mypy and the migrations check. They connect to nothing."""

import os

os.environ.setdefault("CAIRN_SECRET_KEY", "offline")
os.environ.setdefault("DATABASE_URL", "postgres://unused")
os.environ.setdefault("REDIS_URL", "redis://unused")

from config.settings.base import *  # noqa: F403

DATABASES = {"default": {"ENGINE": "django.db.backends.dummy"}}
