from typing import Any

from django.apps import AppConfig, apps
from django.db import connection
from django.db.models.signals import post_migrate, pre_migrate

# Postgres waits for ever by default. These are set on the role, since a transaction pooler drops session settings.
ROLE_SETTINGS = {
    "statement_timeout": "30s",
    "lock_timeout": "5s",
    "idle_in_transaction_session_timeout": "60s",
    "jit": "off",  # compiling costs more than any of our statements
}


class Config(AppConfig):
    name = "config"

    def ready(self) -> None:
        # Migration signals are sent once for each app with models, so listen to one of them.
        accounts = apps.get_app_config("accounts")
        pre_migrate.connect(_lift_timeout, sender=accounts)
        post_migrate.connect(_set_role_settings, sender=accounts)


def _lift_timeout(**_: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SET statement_timeout = 0")


def _set_role_settings(**_: Any) -> None:
    database = connection.ops.quote_name(connection.settings_dict["NAME"])
    with connection.cursor() as cursor:
        cursor.execute("RESET statement_timeout")
        for name, value in ROLE_SETTINGS.items():
            cursor.execute(f"ALTER ROLE CURRENT_USER IN DATABASE {database} SET {name} = '{value}'")
