"""Whether this process can serve. It needs Postgres; without Redis it is only degraded."""

from dataclasses import dataclass

from django.db import Error, connection

from accounts.redis import redis_is_up


@dataclass(frozen=True)
class Health:
    services: dict[str, str]

    @property
    def ok(self) -> bool:
        return self.services["postgres"] == "ok"

    @property
    def status(self) -> str:
        if not self.ok:
            return "unavailable"
        return "ok" if set(self.services.values()) == {"ok"} else "degraded"


def check_health() -> Health:
    return Health({"postgres": _postgres(), "redis": "ok" if redis_is_up() else "down"})


def _postgres() -> str:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_is_in_recovery()")
            return "read-only" if cursor.fetchone()[0] else "ok"
    except Error:
        return "down"
