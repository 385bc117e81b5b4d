"""Search and its models. A model is a repository on the model hub, or a folder with the same files."""

from config.settings import reading

DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
EMBEDDING_MODEL = (
    reading.text("CAIRN_EMBEDDING_MODEL", DEFAULT_EMBEDDING_MODEL) if reading.is_on("CAIRN_EMBEDDINGS") else ""
)
# A cross-encoder for deep searches, such as cross-encoder/ms-marco-MiniLM-L6-v2. None by default.
RERANKING_MODEL = reading.text("CAIRN_RERANKING_MODEL")
# How long a deep search works before it answers with what it has, and leaves the rest to a worker.
SEARCH_BUDGET_SECONDS = reading.seconds("CAIRN_SEARCH_BUDGET_SECONDS", 1.0)
