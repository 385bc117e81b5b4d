"""Tries an installed `cairn` command, away from the checkout. scripts/check-install runs it."""

import re
import sys
import tempfile
from pathlib import Path

import httpx2

from tests.installation import Installation, eventually


def check(command):
    with (
        tempfile.TemporaryDirectory(prefix="cairn-installed-") as folder,
        Installation(Path(folder), command=[command], from_nothing=True, PYTHONPATH="") as cairn,
        httpx2.Client(base_url=cairn.url, follow_redirects=True, trust_env=False) as browser,
    ):
        api = cairn.organization("acme")
        saved = api.save("Deploys need the VPN.").raise_for_status().json()
        eventually(api.has_caught_up)

        assets = re.findall(r'"(/static/[^"]+)"', browser.get("/").raise_for_status().text)
        assert assets, "the console's first page names no static file"
        for asset in assets:
            browser.get(asset).raise_for_status()

        restored = cairn.admin("restore", "--yes", cairn.admin("backup").stdout.strip())
        assert restored.returncode == 0, restored.stderr
        assert api.found("VPN") == [saved["id"]]


if __name__ == "__main__":
    check(sys.argv[1])
