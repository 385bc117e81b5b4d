"""The `cairn` command's entry point.

It picks a route before importing anything large: a hook runs on every prompt and file touch, and cannot afford Typer.
"""

import os
import sys

SERVER_COMMANDS = ("serve", "admin")


def main() -> None:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in SERVER_COMMANDS:
        hand_over_to_server(arguments)


def hand_over_to_server(arguments: list[str]) -> None:
    """Become `python -m config`, so that signals and the exit code are the server's own."""
    root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))  # noqa: PTH100, PTH120
    if not os.path.isfile(os.path.join(root, "config", "__main__.py")):  # noqa: PTH113, PTH118
        sys.exit(
            f"`cairn {arguments[0]}` needs the Cairn server, and only the client is installed here. "
            "Run it on the server's machine, or use scripts/serve in a clone of Cairn."
        )
    # -P and PYTHONPATH: many repositories have a `config` package of their own, which must not be run instead.
    search_path = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-P", "-m", "config", *arguments]
    os.execve(sys.executable, command, {**os.environ, "PYTHONPATH": search_path})


if __name__ == "__main__":
    main()
