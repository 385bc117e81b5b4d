"""How a memory's terms are stored: as 32-bit keys, which have one size, need no quoting and hold no text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memory.text import analysis

Keys = NDArray[np.uint32]
KEY_TYPE = np.dtype("<u4")

# A tsvector holds 1 MB, and a lexeme takes 12 bytes of it. Only random characters give this many distinct terms.
_MOST_LEXEMES = 87_000


@dataclass(frozen=True)
class AnalysedMemory:
    """The keys of the title, the content, the labels and the files, one section after another."""

    keys: Keys
    title_end: int
    content_end: int
    labels_end: int


def analyse_memory(title: str, content: str, labels: Sequence[str], files: Sequence[str]) -> AnalysedMemory:
    in_title, in_content = analysis.terms(title), analysis.terms(content)
    # Each label term once: fifty files in one folder do not make a memory fifty times more about it.
    in_labels = list(dict.fromkeys(analysis.terms("\n".join([*labels, *files]))))
    in_labels += analysis.single_characters(title + content)
    in_files = dict.fromkeys(map(analysis.file_term, files))
    content_end = len(in_title) + len(in_content)
    return AnalysedMemory(
        keys=keys_of([*in_title, *in_content, *in_labels, *in_files]),
        title_end=len(in_title),
        content_end=content_end,
        labels_end=content_end + len(in_labels),
    )


def keys_of(terms: Iterable[str]) -> Keys:
    return np.array([crc32(term.encode(errors="replace")) for term in terms], dtype=KEY_TYPE)


def lexemes(shelf: int, keys: Iterable[int]) -> list[str]:
    """The keys as tsvector lexemes. They differ by shelf, so no search reads another project's postings."""
    salt = crc32(str(shelf).encode())
    return [f"{key ^ salt:08x}" for key in keys]


def distinct(keys: Keys) -> list[int]:
    """Each key once, from the last: a memory too varied for one tsvector keeps its files, labels and ending."""
    return list(dict.fromkeys(reversed(keys.tolist())))[:_MOST_LEXEMES]
