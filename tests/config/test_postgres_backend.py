import os

import psycopg
from django.db import connection


def test_a_slow_statement_is_not_taken_for_a_frozen_server():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 7 FROM pg_sleep(1.5)")
        assert cursor.fetchone() == (7,)


def test_a_connection_that_the_server_closed_is_never_handed_out():
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as other:
        connection.ensure_connection()
        pid = connection.connection.info.backend_pid
        connection.close()
        assert other.execute("SELECT pg_terminate_backend(%s, 10000)", [pid]).fetchone() == (True,)

    for _ in range(connection.pool.max_size):
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            assert cursor.fetchone() != (pid,)
        connection.close()
