import socket
from functools import partial

import pytest

from tests.client.lines import Line
from tests.client.machines import Machine


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Somebody's computer. Client code that runs inside the test process uses its home too."""
    machine = Machine(tmp_path / "machine")
    for name in ("CAIRN_URL", "CAIRN_KEY", "CAIRN_PROJECT", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in machine.environment.items():
        monkeypatch.setenv(name, value)
    return machine


@pytest.fixture
def shop(machine):
    return machine.repository("shop", remote="git@git.example.test:acme/shop.git")


@pytest.fixture
def closed_url():
    """A port that is ours, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def cairn(machine, shop, acme):
    """The command, in the shop's repository and logged in as acme's owner."""
    machine.log_in(acme)
    return partial(machine.cairn, shop)


@pytest.fixture
def line(server):
    with Line(server) as line:
        yield line
