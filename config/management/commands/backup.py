from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from config.management.command import AdminCommand
from config.running import backups


class Command(AdminCommand):
    help = "Write a backup of every organisation, while Cairn keeps serving. Prints the file's path."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path", nargs="?", type=Path, help="a new file, or a folder (default: `backups` in the data folder)"
        )

    def handle(self, *, path: Path | None, **options: Any) -> None:
        if path is None or path.is_dir():
            path = backups.default_path(folder=path)
        self.stdout.write(str(backups.create(path.resolve())))
