"""Recalled text is data. These functions put it in front of a model so that it cannot pose as anything else."""

import html
import re

from memory.models import Observation
from memory.text.cleaning import cut

# Controls, direction overrides, zero-width marks and tag characters: a model reads them and a person does not.
# The joiners U+200C and U+200D stay, because Persian, Indic scripts and emoji need them.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)
# `memory` and `cairn-…` are the names of our delimiters.
_OUR_TAG = re.compile(r"[<＜](?=[\s/\u200c\u200d]{0,20}+(?:memory|cairn)(?![\w.]))", re.IGNORECASE)
_LINE_BREAK = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_LAYOUT_LINE = re.compile(
    r"^(?=[ \t]*+(?:===|---[ \t]*$|───|>>>|\[#\d|\[\d+\] #\d|#\d+ \[|Memory stats:"
    r"|(?:Session|Observations|Project|Scope|Topic|Tool|Duplicates|Revisions|Created): ))",
    re.MULTILINE,
)


def without_invisibles(text: str) -> str:
    return _INVISIBLE.sub("", text)


def inert(text: str) -> str:
    """Without invisible characters, and unable to open or close one of our delimiters."""
    return _OUR_TAG.sub("&lt;", _LINE_BREAK.sub("\n", without_invisibles(text)))


def one_line(text: str) -> str:
    return inert(text).replace("\n", " ")


def within_layout(text: str) -> str:
    """For engram's fixed layouts, whose delimiters are lines: a line that looks like one gains a backslash."""
    return _LAYOUT_LINE.sub(r"\\", inert(text))


def quote(text: str, tag: str = "memory", **attributes: object) -> str:
    """`text` between delimiters. `tag` is `memory`, or starts with `cairn-`. Empty attributes are left out."""
    listed = "".join(f' {name}="{html.escape(one_line(str(value)))}"' for name, value in attributes.items() if value)
    return f"<{tag}{listed}>\n{inert(text)}\n</{tag}>"


def quote_observation(row: Observation, length: int, text: str | None = None) -> str:
    """A memory with its author, date and standing. `text` stands in for its content, such as a snippet."""
    return quote(
        cut(row.content if text is None else text, length),
        id=row.pk,
        type=cut(row.type, 40),
        title=cut(row.title, 120),
        author=cut(row.author_label, 80),
        edited_by=cut(row.edited_by, 80),
        date=f"{row.updated_at:%Y-%m-%d}",
        standing=", ".join(standing_of(row)),
    )


def standing_of(row: Observation) -> list[str]:
    """What a reader should know before relying on a memory."""
    labels = {
        "pinned": row.pinned_at,
        "confirmed by a person": row.confirmed_by,
        "possibly stale: its files changed": row.stale_since,
        f"from the unmerged branch {cut(row.branch, 80)}": row.is_unmerged,
        f"replaced by #{row.replaced_by_id}": row.replaced_by_id,
    }
    return [label for label, applies in labels.items() if applies]
