"""The one analyser that turns both memories and queries into terms."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

import Stemmer

from accounts.normal_forms import normal_form
from memory.text.stop_words import STOP_WORDS

# Raise this whenever a text would give other terms than before: workers then reindex every memory.
VERSION = 1

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark off words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7a3\U00020000-\U0002fa1f"
)
# Python's \w leaves out combining marks, which would cut decomposed accents and Indic words apart.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = rf"(?:[^\W{_UNSPACED}]++|[{_MARKS}])++"
_TOKEN = re.compile(rf"[{_UNSPACED}]++|{_WORD}(?:(?:::|[-./\\:@'’]){_WORD})*+(?:\+\+|#(?!\w))?")
# The same for ASCII text, where it is twice as quick.
_ASCII_TOKEN = re.compile(r"\w++(?:(?:::|[-./\\:@'])\w++)*+(?:\+\+|#(?!\w))?", re.ASCII)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_CLITIC = re.compile(r"['’](?:s|d|m|ll|re|ve)$", re.IGNORECASE)
_SEPARATORS = re.compile(r"[-_./:@'’]+")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_LETTERS_AND_NUMBER = re.compile(r"([a-z]{2,})(\d+)")

LONGEST_CACHED = 80
_DEEPEST_PATH = 6

_stemmers = threading.local()


def terms(text: str) -> list[str]:
    """The terms of a text, in order and with repeats. An identifier or path gives itself and its parts."""
    return list(chain.from_iterable(map(token_terms, tokens(text))))


def tokens(text: str) -> list[str]:
    return _ASCII_TOKEN.findall(text) if text.isascii() else _TOKEN.findall(_normalised(text))


def located_terms(text: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Each token's start and end in the unchanged text, with its terms."""
    for match in _TOKEN.finditer(text):
        yield match.start(), match.end(), token_terms(_normalised(match[0]))


def single_characters(text: str) -> list[str]:
    """The characters of unspaced scripts. One can be a whole word, so memories are indexed under these too."""
    return [] if text.isascii() else sorted(filter(_IS_UNSPACED, set(_normalised(text))))


def token_terms(token: str) -> tuple[str, ...]:
    return _cached_token_terms(token) if len(token) <= LONGEST_CACHED else _token_terms(token)


def fold(text: str) -> str:
    """The text without letter case, accents or compatibility forms."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", normal_form("NFKD", text).casefold())
    return normal_form("NFC", bare).translate(_PLAIN_LETTERS)


def file_term(path: str) -> str:
    """The term for "is about this very file". No text gives it, because no token holds a space."""
    parts = fold(path).strip().replace("\\", "/").split("/")
    return "file " + "/".join(part for part in parts if part not in ("", "."))


def _normalised(text: str) -> str:
    return normal_form("NFKC", text)


def _token_terms(token: str) -> tuple[str, ...]:
    if _IS_UNSPACED(token):
        return tuple(first + second for first, second in pairwise(token)) or (token,)
    token = _CLITIC.sub("", token).replace("\\", "/")
    whole = fold(token)
    if whole in STOP_WORDS:
        # In capitals it is a keyword or a name: NOT IN, a DO block, the IT team.
        return (whole,) if len(token) > 1 and token.isupper() else ()
    pieces = [piece for piece in _SEPARATORS.split(token) if piece]
    words = [fold(word) for piece in pieces for word in _HUMPS.split(piece)]
    if words == [whole] and not _LETTERS_AND_NUMBER.fullmatch(whole):
        return (_stem(whole),) if whole else ()
    if not words:
        return ()
    # A name in mixed case is often typed in lower case too, and then it is stemmed like any word.
    names = [_stem(whole) if whole.isalpha() else whole, *_inner_names(whole)]
    names += [_stem(fold(piece)) for piece in pieces if _HUMPS.search(piece)]
    parts = [_stem(part) for word in words for part in _with_number_apart(word) if part and part not in STOP_WORDS]
    return tuple(dict.fromkeys(names + parts))


_cached_token_terms = lru_cache(maxsize=30_000)(_token_terms)


def _inner_names(whole: str) -> list[str]:
    """What people type for `src/cart/tax_rules.py`: `cart/tax_rules.py`, `tax_rules.py` and `tax_rules`."""
    folders = whole.split("/")
    endings = ["/".join(folders[start:]) for start in range(max(1, len(folders) - _DEEPEST_PATH), len(folders))]
    return [name for name in endings + re.split(r"[./:@]+", whole) if _SEPARATORS.search(name)]


def _with_number_apart(word: str) -> tuple[str, ...]:
    match = _LETTERS_AND_NUMBER.fullmatch(word)
    return (word, *match.groups()) if match else (word,)


def _stem(word: str) -> str:
    # A stemmer keeps state between calls, so threads cannot share one.
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)
    stem: str = _stemmers.english.stemWord(word)
    return stem
