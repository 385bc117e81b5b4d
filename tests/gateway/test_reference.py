import re

from django.core.management import call_command

from tests.tenants import http, ok


def test_the_schema_is_valid_and_has_no_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=str(tmp_path / "schema.yml"))


def test_the_schema_gives_each_routes_input_and_reply(server):
    schema = ok(http.get(f"{server}/api/v1/openapi.json"))
    save = schema["paths"]["/api/v1/observations"]["post"]
    assert schema["components"]["schemas"]["SaveInput"]["properties"]["content"]["maxLength"] == 100_000
    assert "outcome" in save["responses"]["201"]["content"]["application/json"]["schema"]["required"]


def test_the_browsable_reference_loads_nothing_from_elsewhere(server):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', http.get(f"{server}/api/docs").text)
    assert len(addresses) >= 3
    assert {http.get(server + address).status_code for address in addresses} == {200}
