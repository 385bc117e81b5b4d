"""For tools that only read the code: mypy and the migrations check."""

import os

os.environ.setdefault("CAIRN_SECRET_KEY", "offline")
os.environ.setdefault("DATABASE_URL", "postgres:///offline")
os.environ.setdefault("REDIS_URL", "redis://127.0.0.1:1")

from config.settings.base import *  # noqa: F403
