"""A memory's Markdown as HTML that can do nothing: no raw HTML, no images, and links only to the web and to mail."""

import re

from django.utils.html import format_html
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

# The parser takes seconds over some long runs of punctuation, and a text this long is mostly a pasted log.
MOST_RENDERED = 20_000
_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_LEVELS_ABOVE = 1  # the page has its own h1


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


def _fit_into_page(state: StateCore) -> None:
    for block in state.tokens:
        if block.type in ("heading_open", "heading_close"):
            block.tag = f"h{min(int(block.tag[1]) + _LEVELS_ABOVE, 6)}"
        block.attrs.pop("style", None)  # a table's alignment, which the content security policy would block
        for token in block.children or ():
            if token.type == "link_open":
                token.attrs["rel"] = "nofollow noopener noreferrer"


# A reference definition is not displayed, so it could carry words that agents read and a reviewer does not.
_parser = _Parser("js-default", {"breaks": True}).disable(["image", "reference"])
_parser.core.ruler.push("fit_into_page", _fit_into_page)


def render_markdown(text: str) -> SafeString:
    if len(text) > MOST_RENDERED:
        return format_html('<div class="verbatim">{}</div>', text)
    return SafeString(_parser.render(text))
