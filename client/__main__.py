"""The `cairn` command's entry point.

It picks a route before importing anything large: a hook runs on every prompt and file touch, and cannot afford Typer.
"""

import os
import sys
from pathlib import Path

PACKAGES_ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    arguments = sys.argv[1:]
    route = arguments[0] if arguments else ""
    if route in ("serve", "admin"):
        hand_over_to_server(arguments)
    elif route == "hook" and "--help" not in arguments:
        from client.hook.running import run_hook

        run_hook(arguments[1:])
    else:
        from client.commands.app import run_command

        run_command()


def hand_over_to_server(arguments: list[str]) -> None:
    """Become `python -m config`, so that signals and the exit code are the server's own."""
    if not (PACKAGES_ROOT / "config" / "__main__.py").is_file():
        sys.exit(
            f"`cairn {arguments[0]}` needs the Cairn server, and only the client is installed here. "
            "Run it on the server's machine, or use scripts/serve in a clone of Cairn."
        )
    # -P and PYTHONPATH: many repositories have a `config` package of their own, which must not be run instead.
    search_path = os.pathsep.join(filter(None, [str(PACKAGES_ROOT), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-P", "-m", "config", *arguments]
    os.execve(sys.executable, command, {**os.environ, "PYTHONPATH": search_path})


if __name__ == "__main__":
    if not __package__:  # run by its path, as `client.storage.own_command` does
        sys.path.insert(0, str(PACKAGES_ROOT))
    main()
