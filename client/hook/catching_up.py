"""Work too slow for a hook, done by a detached process: a long spool, and reading git's history."""

import subprocess
import time

from client.errors import Refused
from client.settings import Settings, load_settings
from client.storage import fingerprint, make_private_folder, own_command

ABANDONED_SECONDS = 300


def start_catching_up(settings: Settings) -> None:
    project = ["--project", settings.named_project] if settings.named_project else []
    # It keeps none of the hook's pipes: the agent waits until they are closed.
    subprocess.Popen(
        [*own_command(), "hook", "--catch-up", *project],
        cwd=settings.folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def catch_up(project: str | None) -> None:
    from client.api import Server
    from client.code_changes import report_code_changes
    from client.hook.session_notes import forget_old_sessions
    from client.spool import Spool

    settings = load_settings(project=project)
    make_private_folder(settings.state)
    # Only to spare the machine a crowd of these; two at once would do no harm.
    busy = settings.state / f"catching-up-{fingerprint(str(settings.folder))}"
    if busy.exists() and time.time() - busy.stat().st_mtime < ABANDONED_SECONDS:
        return
    busy.touch()
    try:
        server = Server(settings.url, settings.key)
        forget_old_sessions(settings.state)
        Spool(settings.state).send(server)
        if settings.repository:
            report_code_changes(server, settings, settings.repository)
    except Refused as refusal:
        if refusal.status not in (403, 404):  # a key that only reads, or may not use the project, has no say
            raise
    finally:
        busy.unlink(missing_ok=True)
