"""Finds the numbers in a text as whole tokens, so that a model can copy them without changing them."""

import re

from recall.search.snippets import Passage

# A version keeps its `v` and its suffix. A unit is left off (250ms gives 250), and so is a sentence's punctuation.
_NUMBER = re.compile(
    r"""
    (?<![A-Za-z0-9_])(?<![A-Za-z0-9_][.])
    (?:(?<![-+−)\]%])[-+−])?
    (?:[$€£¥][-−]?|[vV](?=\d))?
    (?:(?<![.])[.])?
    \d++
    (?:(?:[.,:/_-]|(?<=-\d\d)T(?=\d\d:)|[eE][-+]?(?=\d+\b))\d++)*+
    (?:-(?:rc|alpha|beta|dev)[.\d]*\d)?
    %?
    (?![A-Za-z_]+\d)
    """,
    re.VERBOSE | re.ASCII,
)
_LONGEST_NUMBER = 200


def numbers_in(text: str, passage: Passage | None = None) -> list[str]:
    """The distinct numbers that lie wholly inside the passage, in order."""
    start, end = passage or (0, len(text))
    matches = _NUMBER.finditer(text, max(0, start - _LONGEST_NUMBER), end + _LONGEST_NUMBER)
    return list(dict.fromkeys(match[0] for match in matches if start <= match.start() and match.end() <= end))
