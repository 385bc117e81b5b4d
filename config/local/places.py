"""Where downloads and data live by default."""

import os
import sys
from pathlib import Path


def is_root() -> bool:
    return os.geteuid() == 0


def cache_dir() -> Path:
    """Programs and the model, shared by all of one user's installations."""
    return _place("CAIRN_CACHE_DIR", system="/var/cache", xdg="XDG_CACHE_HOME", home=".cache", mac="Library/Caches")


def data_dir() -> Path:
    return _place(
        "CAIRN_DATA_DIR", system="/var/lib", xdg="XDG_DATA_HOME", home=".local/share", mac="Library/Application Support"
    )


def _place(setting: str, *, system: str, xdg: str, home: str, mac: str) -> Path:
    if chosen := os.environ.get(setting):
        return Path(chosen).expanduser().resolve()
    if is_root():
        # Postgres refuses to run as root, and the user it runs as instead cannot enter root's home.
        return Path(system, "cairn")
    return Path(os.environ.get(xdg) or Path.home() / (mac if sys.platform == "darwin" else home), "cairn")


def open_to_others(folder: Path) -> bool:
    """Whether any user can enter the folder, judged by the parts of its path that exist."""
    return all(part.stat().st_mode & 0o001 for part in (folder, *folder.parents) if part.exists())


def write_private(path: Path, text: str) -> None:
    """Replace a file that only its owner can read. After a crash it holds the old text or the new, never a part."""
    draft = path.with_name(f".{path.name}.new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
