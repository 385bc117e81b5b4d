"""Turns a query, or each passage of a memory, into a unit vector."""

from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np
import orjson
from django.conf import settings
from numpy.typing import NDArray

from memory.models.search_index import Embedding
from recall.embedding import passages
from recall.embedding.model_files import TOKENIZER, Loader, find_file, load_tokenizer

Vector = NDArray[np.float32]

# 8-bit weights are a quarter of the size, and faster.
_NETWORK = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
_TITLE_TOKENS = 48
# Each token adds to the time of a search, and the subject of a query comes first.
QUICK_TOKENS, ALL_TOKENS = 28, 96
_QUERY_CHARACTERS = 2000
# Only a script without spaces, or text that is no language, reaches these.
_LONGEST_PASSAGE = 192
_MOST_PASSAGES = 200


class Encoder:
    def __init__(self, folder: Path) -> None:
        import onnxruntime

        self._tokenizer = load_tokenizer(folder)
        self._opening, self._closing = self._tokenizer.encode("").ids
        options = onnxruntime.SessionOptions()
        # One thread a call: concurrent requests use the other cores, and a worker leaves them to the web processes.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        network = str(find_file(folder, _NETWORK))
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def query_vector(self, text: str, most_tokens: int) -> Vector:
        return self._vector(self._tokens(passages.query_passage(text[:_QUERY_CHARACTERS]))[:most_tokens])

    def passage_vectors(self, title: str, content: str) -> list[Vector]:
        """One for each passage of the content, led by the title."""
        head = self._tokens(f"{title}:")[:_TITLE_TOKENS] if title else []
        parts = [
            tokens[at : at + _LONGEST_PASSAGE]
            for tokens in map(self._tokens, passages.content_passages(content.removeprefix(title)))
            for at in range(0, len(tokens), _LONGEST_PASSAGE)
        ]
        if not parts:
            return [self._vector(head[:-1] or head)]
        return [self._vector(head + part) for part in parts[:: -(-len(parts) // _MOST_PASSAGES)]]

    def _tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tokens

    def _vector(self, tokens: list[int]) -> Vector:
        # One text a call. A batch is no faster on one core, and 8-bit scaling would make a vector depend on it.
        ids = np.array([[self._opening, *tokens, self._closing]], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        mean = states[0].mean(axis=0)
        # The approximate index reads a fixed number of dimensions. Zeros change no distance.
        vector: Vector = np.pad(mean / np.linalg.norm(mean), (0, max(0, Embedding.GRAPH_DIMENSIONS - len(mean))))
        return vector


def encoder_loader() -> Loader[Encoder] | None:
    """None when embeddings are switched off."""
    return _loader(settings.EMBEDDING_MODEL) if settings.EMBEDDING_MODEL else None


def model_key() -> int:
    """What stored vectors are labelled with. Never `EmbeddingState.NO_MODEL`."""
    return crc32(f"{settings.EMBEDDING_MODEL} {passages.VERSION}".encode()) + 1


def as_literal(vector: Vector) -> str:
    """The text form that pgvector reads, at the precision that `halfvec` keeps."""
    return orjson.dumps(vector.astype(np.float32).round(5), option=orjson.OPT_SERIALIZE_NUMPY).decode()


@cache
def _loader(name: str) -> Loader[Encoder]:
    return Loader(name, Encoder, [[TOKENIZER], _NETWORK])
