"""The global options of the running command, and the server that they lead to."""

from dataclasses import dataclass

from client.api import Server
from client.settings import Settings, load_settings


@dataclass
class Options:
    op: str = ""
    """The command's name in the `--json` envelope."""
    json: bool = False
    quiet: bool = False
    verbose: bool = False
    interactive: bool = True
    url: str | None = None
    project: str | None = None


options = Options()


def current_settings() -> Settings:
    return load_settings(url=options.url, project=options.project)


def logged_in(op: str, *, timeout: float = 60) -> tuple[Server, Settings]:
    options.op = op
    settings = current_settings()
    settings.require_key()
    return Server(settings.url, settings.key, timeout=timeout), settings
