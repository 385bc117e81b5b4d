"""Search and its models. A model is a repository on the model hub, or a folder with the same files."""

import environ

_env = environ.Env()

DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
_embeddings_are_off = _env.str("CAIRN_EMBEDDINGS", "on").strip().lower() in {"off", "0", "false", "no"}
EMBEDDING_MODEL = "" if _embeddings_are_off else _env.str("CAIRN_EMBEDDING_MODEL", "") or DEFAULT_EMBEDDING_MODEL
# A cross-encoder for deep searches, such as cross-encoder/ms-marco-MiniLM-L6-v2. None by default.
RERANKING_MODEL = _env.str("CAIRN_RERANKING_MODEL", "")
# How long a deep search works before it answers with what it has, and leaves the rest to a worker.
SEARCH_BUDGET_SECONDS = _env.float("CAIRN_SEARCH_BUDGET_SECONDS", 1.0)
