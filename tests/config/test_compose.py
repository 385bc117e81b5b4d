"""The Compose file, as the Compose client reads it. No container runs; tests/faults runs the same commands."""

import json
import shutil
import subprocess

import pytest

from config.__main__ import parser
from config.local import programs
from tests.installation import ROOT, environment, run_config

SECRETS = {"CAIRN_SECRET_KEY": "0123456789abcdef" * 4, "POSTGRES_PASSWORD": "one", "VALKEY_PASSWORD": "two"}


@pytest.fixture
def compose(tmp_path):
    client = programs.install("compose", "the Compose client", ["docker-compose"]) / "docker-compose"
    shutil.copy(ROOT / "docker" / "compose.yaml", tmp_path)
    shutil.copy(ROOT / "docker" / "env.example", tmp_path / ".env")

    def read(**settings):
        command = [client, "config", "--format=json"]
        return subprocess.run(command, cwd=tmp_path, env=environment(**settings), capture_output=True, text=True)

    return read


def test_it_is_refused_without_its_secrets(compose):
    result = compose()
    assert result.returncode != 0
    assert "see docker/env.example" in result.stderr


def test_every_role_has_a_command_that_cairn_knows(compose):
    services = json.loads(compose(**SECRETS).stdout)["services"]
    ours = {name: service for name, service in services.items() if "build" in service}
    roles = {name: parser().parse_args(service["command"][3:]) for name, service in ours.items()}

    assert {options.run.__name__ for options in roles.values()} == {"migrate", "web", "worker", "beat"}
    assert [roles["worker"].queues, roles["heavy-worker"].queues] == [["default"], ["heavy"]]
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate", "beat"}
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert published == [("web", "127.0.0.1")]


def test_production_accepts_the_environment_that_it_gives(compose):
    web = json.loads(compose(**SECRETS, CAIRN_PUBLIC_URL="https://cairn.example").stdout)["services"]["web"]
    env = environment(**web["environment"], DJANGO_SETTINGS_MODULE="config.settings.production")
    result = run_config("admin", "check", "--deploy", "--fail-level=WARNING", env=env)
    assert result.returncode == 0, result.stderr
