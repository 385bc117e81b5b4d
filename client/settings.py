"""Which server, key and project a command uses: an option, else the environment, else the config file."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from client.errors import ClientError
from client.repository import Repository, find_repository
from client.storage import config_folder, fingerprint, state_folder, write_private

DEFAULT_URL = "http://127.0.0.1:8600"
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


class Settings(NamedTuple):
    url: str
    key: str
    account: str
    """Stays the same when a person logs in again, so that waiting writes outlive their key but never change hands."""
    named_project: str
    folder: Path
    repository: Repository | None

    @property
    def project(self) -> str:
        return self.named_project or (self.repository.project if self.repository else "")

    @property
    def state(self) -> Path:
        return state_folder() / fingerprint(self.url, self.account)

    def require_key(self) -> None:
        if not self.key and self.url == DEFAULT_URL:
            raise ClientError("You are not logged in. Run `cairn login URL` with your server's address.")
        if not self.key:
            raise ClientError(f"You are not logged in to {self.url}. Run `cairn login {self.url}`, or set CAIRN_KEY.")

    def stored_paths(self, paths: list[str]) -> list[str]:
        return self.repository.stored_paths(paths, self.folder) if self.repository else paths

    def position_in(self, project: str | None) -> dict[str, str]:
        """The branch and commit for a save to `project`. In another project, this branch would never be merged."""
        if self.repository is None:
            return {}
        own_names = (self.project, self.repository.project, re.split("[/:]", self.repository.project.rstrip("/"))[-1])
        is_own = not project or project.strip().lower() in {name.lower().removesuffix(".git") for name in own_names}
        return self.repository.position() if is_own or project == self.project else {}


def load_settings(*, url: str | None = None, project: str | None = None, folder: Path | None = None) -> Settings:
    folder = folder or Path.cwd()
    config = read_config()
    repository = find_repository(folder)
    connected = config["repositories"].get(repository.project, {}) if repository else {}
    url = server_url(url or _environment("CAIRN_URL") or connected.get("url") or config.get("url") or DEFAULT_URL)
    login = config["logins"].get(url, {})
    key = checked_key(_environment("CAIRN_KEY") or login.get("key", ""))
    account = login.get("account") if key == login.get("key") else None
    project = project or _environment("CAIRN_PROJECT") or connected.get("project", "")
    return Settings(url, key, account or key, project.strip(), folder, repository)


def server_url(text: str) -> str:
    """The server's root, from whatever address of it was pasted."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        scheme = parts.scheme or ("http" if parts.hostname in LOOPBACK_HOSTS else "https")
        usable = scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        usable = False
    if not usable or re.search(r"\s", text):
        raise ClientError(f"{text!r} is not a server's address. It should look like https://cairn.example.com.")
    return f"{scheme}://{parts.netloc.lower()}{re.sub(r'(/mcp(/[a-z]+)?|/api/v1)?/*$', '', parts.path, count=1)}"


def checked_key(text: str) -> str:
    key = text.strip().removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]*", key):
        raise ClientError("The key holds spaces or characters that no key has. Copy it again.")
    return key


def https_proxy() -> str:
    return os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY", "")


def config_path() -> Path:
    return config_folder() / "config.json"


def read_config() -> dict[str, Any]:
    path = config_path()
    try:
        config = json.loads(path.read_bytes().strip() or b"{}")
    except FileNotFoundError:
        config = {}
    except (OSError, ValueError) as error:
        raise ClientError(f"{path} cannot be read ({error}). Mend it, or delete it and log in again.") from error
    if not isinstance(config, dict) or not _is_well_formed({"logins": {}, "repositories": {}} | config):
        raise ClientError(f"{path} is not laid out as `cairn login` writes it. Delete it and log in again.")
    return {"logins": {}, "repositories": {}} | config


def remember_login(url: str, key: str, account: str) -> None:
    config = read_config()
    config["url"] = url
    config["logins"][url] = {"key": key, "account": account}
    write_private(config_path(), config)


def forget_login(url: str) -> bool:
    config = read_config()
    known = config["logins"].pop(url, None) is not None
    if known:
        write_private(config_path(), config)
    return known


def remember_repository(settings: Settings, repository: Repository) -> None:
    """Make commands and hooks in this repository use this server and project, whichever login is the latest."""
    config = read_config()
    config["repositories"][repository.project] = {"url": settings.url, "project": settings.named_project}
    write_private(config_path(), config)


def _environment(name: str) -> str:
    value = os.environ.get(name, "").strip()
    return "" if value.startswith("${") else value  # some clients pass an unset ${VARIABLE} on as it is written


def _is_well_formed(config: dict[str, Any]) -> bool:
    tables = [config["logins"], config["repositories"]]
    return isinstance(config.get("url", ""), str) and all(
        isinstance(table, dict)
        and all(isinstance(row, dict) and all(isinstance(cell, str) for cell in row.values()) for row in table.values())
        for table in tables
    )
