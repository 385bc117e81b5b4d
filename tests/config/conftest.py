import os
import secrets
from urllib.parse import urlsplit

import psycopg
import pytest


@pytest.fixture
def outside_database():
    """Makes an empty database as a hosted Postgres gives it: owned by a role that is no superuser."""
    server = urlsplit(os.environ["DATABASE_URL"])

    def create(*, extensions=True, options=""):
        name = f"outside_{secrets.token_hex(4)}"
        with psycopg.connect(server.geturl(), autocommit=True) as superuser:
            superuser.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
            superuser.execute(f"CREATE DATABASE {name} OWNER {name} TEMPLATE template0 {options}")
        if extensions:
            with psycopg.connect(server.geturl(), dbname=name, autocommit=True) as superuser:
                superuser.execute("CREATE EXTENSION vector")
        return f"postgres://{name}:secret@{server.hostname}:{server.port}/{name}"

    return create
