"""What the model is given to read. Its time grows with every token, and a long text's subject is in its nouns.

So short texts and openings stay as written, and the rest loses its punctuation, common words, hashes and repeats.
That leaves about two fifths of the tokens of technical prose.
"""

import re
from collections.abc import Iterable

from memory.text.stop_words import STOP_WORDS

# Raise this whenever a text would give other passages than before: workers then embed everything again.
VERSION = 2

_SHORT_CHARACTERS = 300
_SHORT_QUERY_WORDS = 20
_OPENING_WORDS = 8
# Small models are trained on about 128 tokens, and a longer passage blurs into its average subject.
_PASSAGE_WORDS = 140

_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
_LOOKS_RANDOM = re.compile(r"\d{5}|\d[a-z]+\d+[a-z]+\d").search


def query_passage(text: str) -> str:
    words = text.split()
    if len(words) <= _SHORT_QUERY_WORDS:
        return text
    opening = " ".join(words[:_OPENING_WORDS])
    return f"{opening} {_condensed(words[_OPENING_WORDS:], said=_WORD.findall(opening.lower()))}"


def content_passages(content: str) -> list[str]:
    """Of equal length, and together they cover the content."""
    if len(content) <= _SHORT_CHARACTERS:
        return [content]
    words = content.split()
    size = -(-len(words) // max(1, round(len(words) / _PASSAGE_WORDS))) or 1
    return [_condensed(words[at : at + size]) for at in range(0, len(words), size)]


def _condensed(words: list[str], said: Iterable[str] = ()) -> str:
    dropped = STOP_WORDS.union(said)
    distinct = dict.fromkeys(_WORD.findall(" ".join(words).lower()))
    return " ".join(word for word in distinct if word not in dropped and not _LOOKS_RANDOM(word))
