"""Writes this release's database dump and export, which every later release must open.

Run it once for each release, after its last migration: `python -m tests.config.release_fixtures`.
"""

import tempfile
import tomllib
from pathlib import Path

from tests.installation import ROOT, Installation, eventually

RELEASES = Path(__file__).with_name("releases")
ORGANIZATION = "fixture"


def fill(api):
    def post(path, **body):
        return api.post(path, json={"project": "shop", **body}).raise_for_status().json()

    session = post("/sessions", topic="Make deploys safer")["id"]
    post(f"/sessions/{session}/entries", message="Looked at why Friday's deploy failed.")
    deploys = {"topic_key": "deploys", "type": "decision", "tags": ["ops"], "files": ["ci/deploy.sh"]}
    post("/observations", content="Deploys need the VPN.", session=session, **deploys)
    post("/observations", content="Deploys need the VPN and a ticket.", session=session, **deploys)
    post("/observations", content="Счета нумеруются с 1. 請求書は月末に送る。", topic_path="billing/invoices")
    post("/observations", content="Refunds take 14 days.", external_id="wiki-7", metadata={"page": 7})
    post("/observations", content="I prefer small pull requests.", scope="personal")
    post("/observations", content="The blog is built with Hugo.", project="blog", created_at="2025-03-01")
    mistake = post("/observations", content="The cache never expires.")
    api.delete(f"/observations/{mistake['id']}").raise_for_status()
    post(f"/sessions/{session}/close", summary="Deploys now need a ticket.")
    eventually(api.has_caught_up)


def main():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    dump = RELEASES / f"{version}.dump"
    RELEASES.mkdir(exist_ok=True)
    dump.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder, Installation(Path(folder)) as cairn:
        api = cairn.organization(ORGANIZATION)
        fill(api)
        dump.with_suffix(".jsonl").write_bytes(api.get("/export").raise_for_status().content)
        cairn.admin("backup", dump).check_returncode()
    dump.chmod(0o644)
    print(f"Wrote {dump} and its export.")


if __name__ == "__main__":
    main()
