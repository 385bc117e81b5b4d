"""Gets an ONNX model from a folder or the model hub, and loads it once a process without holding up a request."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from django.conf import settings

logger = logging.getLogger(__name__)

Model = TypeVar("Model")

# In order of preference: 8-bit weights are a quarter of the size, and about twice as fast.
_ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
_TOKENIZER = "tokenizer.json"
_RETRY_SECONDS = 300


class OnnxModel:
    """A BERT-like network with its tokenizer."""

    def __init__(self, folder: Path) -> None:
        # Imported here: together they take 40 MB, which a process that never embeds should not pay.
        import onnxruntime
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        options = onnxruntime.SessionOptions()
        # One thread a call: concurrent requests use the other cores, and a worker leaves them to the web processes.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(_onnx_file(folder)), options, ["CPUExecutionProvider"])
        self._inputs = {declared.name for declared in self._session.get_inputs()}

    def run(self, **inputs: Any) -> Any:
        return self._session.run(None, {name: value for name, value in inputs.items() if name in self._inputs})[0]


class Loader(Generic[Model]):
    """Holds one model. Files on disk are loaded at once; a download goes on in a thread, and is retried if it fails."""

    def __init__(self, name: str, build: Callable[[Path], Model]) -> None:
        self.name = name
        self.has_failed = False
        self._build = build
        self._model: Model | None = None
        self._lock = threading.Lock()
        self._download: threading.Thread | None = None
        self._retry_at = 0.0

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
            if _is_complete(folder):
                self.has_failed = False
                return True
            if folder == Path(self.name):
                self._fail(FileNotFoundError(f"the folder needs {_TOKENIZER} and model.onnx"))
            elif not (self._download and self._download.is_alive()):
                self._download = threading.Thread(target=self._fetch, args=[folder], daemon=True)
                self._download.start()
        if wait and self._download:
            self._download.join()
        return _is_complete(folder)

    def _fetch(self, folder: Path) -> None:
        try:
            download(self.name, folder)
        except Exception as error:  # whatever the network does, search goes on without the model
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        logger.warning("The model %s is not available: %s", self.name, error)
        self.has_failed, self._retry_at = True, time.monotonic() + _RETRY_SECONDS


def model_folder(name: str) -> Path:
    """A setting names either a folder or a repository on the model hub."""
    path = Path(name)
    return path if path.is_absolute() or path.is_dir() else settings.CACHE_DIR / "models" / name.replace("/", "--")


def download(repository: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    hf_hub_download(repository, _TOKENIZER, local_dir=folder)
    for name in _ONNX_FILES:
        try:
            hf_hub_download(repository, name, local_dir=folder)
        except EntryNotFoundError:
            continue
        return
    raise FileNotFoundError(f"{repository} has none of {', '.join(_ONNX_FILES)}")


def _is_complete(folder: Path) -> bool:
    return (folder / _TOKENIZER).is_file() and _onnx_file(folder) is not None


def _onnx_file(folder: Path) -> Path | None:
    paths = (folder / place for name in _ONNX_FILES for place in (name, Path(name).name))
    return next((path for path in paths if path.is_file()), None)
