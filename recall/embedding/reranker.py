"""The optional cross-encoder: a BERT classifier that reads a question and a passage together.

It runs in NumPy, on the safetensors file that such models are published as. The file is mapped, so that all
processes share one copy of the weights.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from recall.embedding.model_files import TOKENIZER, Loader, load_tokenizer

Matrix = NDArray[np.float32]

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_MOST_TOKENS = 160


class Reranker:
    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / _CONFIG).read_text(encoding="utf-8"))
        if self._config.get("architectures") != ["BertForSequenceClassification"]:
            raise ValueError("it is no BertForSequenceClassification")
        self._weights = _mapped(folder / _WEIGHTS)
        self._tokenizer = load_tokenizer(folder)
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def relevance(self, question: str, passage: str) -> float:
        """A logit: about -11 for an unrelated passage, and up to 11 for an answer."""
        pair = self._tokenizer.encode(question, passage)
        places = {"word": pair.ids, "token_type": pair.type_ids, "position": list(range(len(pair.ids)))}
        parts = [self._weights[f"bert.embeddings.{kind}_embeddings.weight"][at] for kind, at in places.items()]
        states = self._normalised(np.sum(parts, axis=0), "bert.embeddings")
        layers = self._config["num_hidden_layers"]
        for layer in range(layers):
            # Only the first token's last state is read.
            states = self._layer(states, states[:1] if layer == layers - 1 else states, f"bert.encoder.layer.{layer}")
        return float(self._dense(np.tanh(self._dense(states, "bert.pooler.dense")), "classifier")[0, -1])

    def _layer(self, states: Matrix, wanted: Matrix, name: str) -> Matrix:
        def by_head(rows: Matrix, part: str) -> Matrix:
            projected = self._dense(rows, f"{name}.attention.self.{part}")
            return projected.reshape(len(rows), self._config["num_attention_heads"], -1).swapaxes(0, 1)

        queries, keys, values = by_head(wanted, "query"), by_head(states, "key"), by_head(states, "value")
        attention = queries @ keys.swapaxes(1, 2) / keys.shape[2] ** 0.5
        attention = np.exp(attention - attention.max(axis=2, keepdims=True))
        mixed = (attention @ values / attention.sum(axis=2, keepdims=True)).swapaxes(0, 1).reshape(len(wanted), -1)
        states = self._normalised(
            wanted + self._dense(mixed, f"{name}.attention.output.dense"), f"{name}.attention.output"
        )
        wide = self._dense(states, f"{name}.intermediate.dense")
        gelu = 0.5 * wide * (1 + np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide)))
        return self._normalised(states + self._dense(gelu, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, rows: Matrix, name: str) -> Matrix:
        return rows @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalised(self, rows: Matrix, name: str) -> Matrix:
        centred = rows - rows.mean(axis=1, keepdims=True)
        unit: Matrix = centred / np.sqrt((centred**2).mean(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        return unit * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def reranker_loader() -> Loader[Reranker] | None:
    return _loader(settings.RERANKING_MODEL) if settings.RERANKING_MODEL else None


@cache
def _loader(name: str) -> Loader[Reranker]:
    return Loader(name, Reranker, [[TOKENIZER], [_CONFIG], [_WEIGHTS]])


def _mapped(path: Path) -> dict[str, Matrix]:
    """A safetensors file is the length of a JSON header, the header, and the bytes that it describes."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    weights = {}
    for name, tensor in json.loads(data[8:start].tobytes()).items():
        if kind := {"F32": "<f4", "F16": "<f2"}.get(tensor.get("dtype")):
            first, last = tensor["data_offsets"]
            values = data[start + first : start + last].view(kind).reshape(tensor["shape"])
            weights[name] = np.require(values, np.float32, "A")
    return weights
