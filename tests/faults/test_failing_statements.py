"""The connection breaks at a write's first exchange with Postgres, then at its second, and so on to its commit."""

import itertools
import threading

import psycopg
import pytest
from django.apps import apps

from config.postgres.watch import WatchedConnection

TABLES = ("accounts.Project", "accounts.AuditEvent", "memory.Session", "memory.Observation", "memory.Revision")
ROW = {"project": "shop", "content": "Deploys need the VPN and a ticket."}
WRITES = {
    "save": lambda caller, id: caller.post("/observations", ROW | {"project": "new", "session": "new"}),
    "upsert": lambda caller, id: caller.post("/observations", ROW | {"topic_key": "deploys"}),
    "batch": lambda caller, id: caller.post(
        "/observations/batch", {"observations": [ROW | {"external_id": str(number)} for number in range(30)]}
    ),
    "edit": lambda caller, id: caller.patch(f"/observations/{id}", {"content": "Deploys are automatic."}),
    "delete": lambda caller, id: caller.delete(f"/observations/{id}"),
    "key": lambda caller, id: caller.post("/keys", {"name": "ci", "scopes": ["read"], "projects": ["shop"]}),
}


class Breaker:
    def __init__(self, monkeypatch):
        self.countdown = None
        wait = WatchedConnection.wait

        def wait_or_break(connection, exchange, **options):
            only_local = exchange.__name__.startswith("_set_")  # such as switching autocommit back on
            if self.countdown is not None and not only_local and threading.current_thread().name.startswith("django"):
                self.countdown -= 1
                if self.countdown == 0:
                    connection.pgconn.finish()
                    raise psycopg.OperationalError("the connection broke")
            return wait(connection, exchange, **options)

        monkeypatch.setattr(WatchedConnection, "wait", wait_or_break)


def rows_of(tenant):
    def rows(table):
        return list(apps.get_model(table)._base_manager.filter(organization_id=tenant.id).order_by("pk").values())

    keys = [key["name"] for key in rows("accounts.ApiKey")]  # their other columns change with every use
    return {table: rows(table) for table in TABLES} | {"keys": keys}


def outline_of(tenant):
    """What two organisations have in common after the same writes."""
    texts = [row["content"] for row in tenant.listed(project="*")]
    return {table: len(rows) for table, rows in rows_of(tenant).items()}, texts, tenant.audit_actions()


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_is_all_or_nothing_wherever_it_fails(acme, globex, monkeypatch, write):
    write(globex, globex.save("Deploys need the VPN.", topic_key="deploys")["id"]).raise_for_status()
    id = acme.save("Deploys need the VPN.", topic_key="deploys")["id"]
    before = rows_of(acme)
    breaker = Breaker(monkeypatch)

    for position in itertools.count(1):
        breaker.countdown = position
        reply = write(acme, id)
        breaker.countdown = None
        assert reply.is_success or reply.status_code == 503, f"exchange {position}: {reply.text}"
        if reply.is_success or rows_of(acme) != before:
            break

    assert position > 3
    assert outline_of(acme) == outline_of(globex)
