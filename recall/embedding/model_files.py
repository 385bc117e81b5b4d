"""Gets a model from a folder or the model hub, and loads it once a process without holding up a request."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from django.conf import settings

logger = logging.getLogger(__name__)

Model = TypeVar("Model")

# For each file that a model needs, the names that it may have, in order of preference.
Files = Sequence[Sequence[str]]

TOKENIZER = "tokenizer.json"
_RETRY_SECONDS = 300


class Loader(Generic[Model]):
    """Holds one model. Files on disk are loaded at once; a download goes on in a thread, and is retried if it fails."""

    def __init__(self, name: str, build: Callable[[Path], Model], files: Files) -> None:
        self.name = name
        self.has_failed = False
        self._build, self._files = build, files
        self._model: Model | None = None
        self._lock = threading.Lock()
        self._download: threading.Thread | None = None
        self._retry_at = 0.0

    @property
    def absence(self) -> str:
        """Why `get` gave None."""
        return "not available" if self.has_failed else "still being fetched"

    def get(self) -> Model | None:
        """The model, or None while it is missing."""
        if self._model is None and self.fetch():
            with self._lock:
                try:
                    self._model = self._model or self._build(model_folder(self.name))
                except Exception as error:  # the runtime and the tokenizer raise no narrower type
                    self._fail(error)
        return self._model

    def fetch(self, *, wait: bool = False) -> bool:
        """Whether the files are on disk. If not, their download is started."""
        folder = model_folder(self.name)
        with self._lock:
            if time.monotonic() < self._retry_at:
                return False
            if self._is_complete(folder):
                self.has_failed = False
                return True
            if folder == Path(self.name):
                needed = ", ".join(Path(names[-1]).name for names in self._files)
                self._fail(FileNotFoundError(f"the folder needs {needed}"))
            elif not (self._download and self._download.is_alive()):
                self._download = threading.Thread(target=self._fetch, args=[folder], daemon=True)
                self._download.start()
        if wait and self._download:
            self._download.join()
        return self._is_complete(folder)

    def _is_complete(self, folder: Path) -> bool:
        return all(find_file(folder, names) for names in self._files)

    def _fetch(self, folder: Path) -> None:
        try:
            for names in self._files:
                _download(self.name, names, folder)
        except Exception as error:  # whatever the network does, search goes on without the model
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        logger.warning("The model %s is not available: %s", self.name, error)
        self.has_failed, self._retry_at = True, time.monotonic() + _RETRY_SECONDS


def model_folder(name: str) -> Path:
    """A setting names either a folder or a repository on the model hub."""
    path = Path(name)
    return path if path.is_absolute() or path.is_dir() else settings.CACHE_DIR / "models" / name.replace("/", "--")


def find_file(folder: Path, names: Sequence[str]) -> Path | None:
    """As the hub has it, or without its subfolder."""
    paths = (folder / place for name in names for place in (name, Path(name).name))
    return next((path for path in paths if path.is_file()), None)


def load_tokenizer(folder: Path) -> Any:
    # Imported here, like the runtime: together they take 40 MB, which a process without a model should not pay.
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _download(repository: str, names: Sequence[str], folder: Path) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    for name in names[:-1]:
        with suppress(EntryNotFoundError):
            hf_hub_download(repository, name, local_dir=folder)
            return
    hf_hub_download(repository, names[-1], local_dir=folder)
