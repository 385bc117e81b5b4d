"""Turns a query, or each passage of a memory, into a unit vector."""

from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from memory.models.search_index import Embedding
from recall.embedding.model_files import Loader, OnnxModel

Vector = NDArray[np.float32]

# Raise this whenever a text would be cut into other passages than before: workers then embed everything again.
_PASSAGES_VERSION = 1
# Small models are trained on about 128 tokens, and a longer passage blurs into its average subject.
_PASSAGE_TOKENS = 112
_TITLE_TOKENS = 48
_QUERY_TOKENS = 128
_QUERY_CHARACTERS = 2000
_LONGEST_PASSAGE = 400
_MOST_PASSAGES = 250


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._model = OnnxModel(folder)
        self._opening, self._closing = self._model.tokenizer.encode("").ids

    def query_vector(self, text: str) -> Vector:
        return self._vector(self._tokens(text[:_QUERY_CHARACTERS])[:_QUERY_TOKENS])

    def passage_vectors(self, title: str, content: str) -> list[Vector]:
        """Passages of equal length that cover the content, each led by the title."""
        head = self._tokens(f"{title}:")[:_TITLE_TOKENS] if title else []
        body = self._tokens(content.removeprefix(title))
        if not body:
            return [self._vector(head[:-1] or head)]
        size = -(-len(body) // min(_MOST_PASSAGES, max(1, round(len(body) / _PASSAGE_TOKENS))))
        return [self._vector(head + body[at : at + size][:_LONGEST_PASSAGE]) for at in range(0, len(body), size)]

    def _tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._model.tokenizer.encode(text, add_special_tokens=False).ids
        return tokens

    def _vector(self, tokens: list[int]) -> Vector:
        # One text a call. A batch is no faster on one core, and 8-bit scaling would make a vector depend on it.
        ids = np.array([[self._opening, *tokens, self._closing]], dtype=np.int64)
        states = self._model.run(input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=np.zeros_like(ids))
        mean = states[0].mean(axis=0)
        # The approximate index reads a fixed number of dimensions. Zeros change no distance.
        vector: Vector = np.pad(mean / np.linalg.norm(mean), (0, max(0, Embedding.GRAPH_DIMENSIONS - len(mean))))
        return vector


def encoder_loader() -> Loader[Encoder] | None:
    """None when embeddings are switched off."""
    return _loader(settings.EMBEDDING_MODEL) if settings.EMBEDDING_MODEL else None


def model_key() -> int:
    """What stored vectors are labelled with. Never `EmbeddingState.NO_MODEL`."""
    return crc32(f"{settings.EMBEDDING_MODEL} {_PASSAGES_VERSION}".encode()) + 1


def as_literal(vector: Vector) -> str:
    """The text form that pgvector reads, at the precision that `halfvec` keeps."""
    return "[" + ",".join([f"{value:.5f}" for value in vector.tolist()]) + "]"


@cache
def _loader(name: str) -> Loader[Encoder]:
    return Loader(name, Encoder)
