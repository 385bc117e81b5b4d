"""`cairn admin`: Django management commands, run against the installation on this machine."""

import os
import pkgutil
from importlib import import_module

from config.local import places
from config.local.folder import DataFolder
from config.problems import OperatorError
from config.running import environment


def run(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line, get_commands

    if not arguments or arguments in (["-h"], ["--help"], ["help"]):
        _set_up_without_servers()
        print(_overview())
        return
    if {"-h", "--help"} & set(arguments) or arguments[0] == "help":
        _set_up_without_servers()
    else:
        adopt_running_installation()
        environment.set_up_django()
    if arguments[0] not in (*get_commands(), "help"):
        raise OperatorError(f"There is no command `{arguments[0]}`: `cairn admin` lists those that there are.")
    execute_from_command_line(["cairn admin", *arguments])


def adopt_running_installation() -> None:
    """Take the settings of the `cairn serve` that uses the data folder, unless the environment has its own."""
    if not environment.missing_settings():
        return
    folder = DataFolder(places.data_dir())
    settings = folder.running_settings()
    if settings is None:
        raise OperatorError(
            f"No Cairn is running on {folder.path}: start it with `cairn serve`, "
            "or set CAIRN_DATA_DIR to the data folder of the one that you mean."
        )
    os.environ.update(settings)


def _set_up_without_servers() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings.offline"
    django.setup()


def _overview() -> str:
    package = import_module("config.management.commands")
    lines = ["usage: cairn admin COMMAND [--help]", "", "Looks after the Cairn that runs on this machine.", ""]
    for module in pkgutil.iter_modules(package.__path__):
        summary = import_module(f"{package.__name__}.{module.name}").Command.help.partition(". ")[0].rstrip(".")
        lines.append(f"  {module.name:<22}{summary}")
    return "\n".join([*lines, "", "Django's own commands, such as check, shell and showmigrations, work too."])
