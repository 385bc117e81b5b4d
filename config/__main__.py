"""`python -m config COMMAND`, to which `cairn serve` and `cairn admin` hand over.

Each command imports only what it needs, so that the supervisor never loads Django.
"""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from config.problems import OperatorError
from config.running.environment import set_up_django

QUEUES = ("default", "heavy")


def serve(options: argparse.Namespace) -> None:
    from config.local.serve import serve

    serve(options.host, options.port, options.processes)


def migrate(options: argparse.Namespace) -> None:
    set_up_django()
    from config.running import schema

    schema.upgrade(back_up_first=options.back_up)
    if options.greet:
        from config.running import welcome

        welcome.greet()


def web(options: argparse.Namespace) -> None:
    try:
        set_up_django()
    except OperatorError:
        if options.socket is None:
            raise
        sys.exit(1)  # under `cairn serve`, the migration that runs alongside says the same
    from config.running import web

    if options.socket is None:
        _refuse_newer_database()
        web.run(options.host, options.port, options.processes)
    else:
        web.run_on(options.socket)


def worker(options: argparse.Namespace) -> None:
    set_up_django()
    _refuse_newer_database()
    from config.running import worker

    # An agent is waiting for each request, and nobody for background work.
    os.nice(5 if "default" in options.queues else 10)
    worker.run(options.queues, options.threads or (4 if "default" in options.queues else 2), with_beat=options.beat)


def ping_worker(options: argparse.Namespace) -> None:
    set_up_django()
    from config.running import worker

    worker.ping()


def beat(options: argparse.Namespace) -> None:
    set_up_django()
    _refuse_newer_database()
    from config.running import worker

    # As the first process of a container, it would otherwise ignore SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    worker.beat()


def _refuse_newer_database() -> None:
    from config.running import database, migrations

    applied: migrations.Names = set()
    # A process may start while Postgres is away; its readiness check says so until Postgres is back.
    with suppress(OperatorError), database.connect() as direct:
        applied = migrations.applied(direct)
    migrations.refuse_newer(applied)


def _number(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not lowest <= int(text) <= highest:
            raise argparse.ArgumentTypeError(f"give a number from {lowest} to {highest}")
        return int(text)

    return parse


def _queues(text: str) -> list[str]:
    if not set(text.split(",")) <= set(QUEUES):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(QUEUES)}")
    return text.split(",")


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="python -m config")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None], summary: str, prog: str = "") -> argparse.ArgumentParser:
        added = commands.add_parser(
            run.__name__.replace("_", "-"), help=summary, description=summary, prog=prog or None
        )
        added.set_defaults(run=run)
        return added

    whole = command(serve, "Run all of Cairn, with its own Postgres and Valkey.", prog="cairn serve")
    whole.epilog = "CAIRN_DATA_DIR chooses the data folder. DATABASE_URL and REDIS_URL select outside servers."
    commands.add_parser("admin", help="Look after a running Cairn.")

    migrating = command(migrate, "Check the database, and bring it up to this release.")
    migrating.add_argument("--back-up", action="store_true", help="make a backup first, if anything will change")
    migrating.add_argument("--greet", action="store_true", help="on an empty installation, create and print a key")

    serving = command(web, "Serve the API, MCP and the console.")
    serving.add_argument("--socket", type=int, help=argparse.SUPPRESS)
    for listening in (whole, serving):
        listening.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
        listening.add_argument("--port", type=_number(1, 65535), default=8600, help="port (default: %(default)s)")
        listening.add_argument("--processes", type=_number(1, 64), default=1, help="web processes (default: 1)")

    working = command(worker, "Do background work.")
    working.add_argument("--queues", type=_queues, default=list(QUEUES), help="default, heavy, or default,heavy")
    working.add_argument("--threads", type=_number(1, 16), help="tasks at a time (default: 4, or 2 for heavy alone)")
    working.add_argument("--beat", action="store_true", help="also run the schedule")

    command(ping_worker, "Fail unless a worker on this machine answers.")
    command(beat, "Run the schedule that sweeps for owed work.")
    return root


def main(arguments: list[str]) -> None:
    try:
        if arguments[:1] == ["admin"]:
            from config.running import admin

            admin.run(arguments[1:])
        else:
            options = parser().parse_args(arguments)
            options.run(options)
    except OperatorError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(sys.argv[1:])
