"""Session summaries are Markdown with headings such as Goal, Discoveries, Accomplished and Relevant Files."""

import re

SUMMARY_TYPE = "session_summary"
_HEADING = re.compile(r"^#{1,6}[ \t]++(.+)$", re.MULTILINE)
_LISTED_PATH = re.compile(r"^[ \t]*+(?:[-*+][ \t]++|\d++[.)][ \t]++)?[`*\[]*+([\w.@/\\+-]++)(?!://)", re.MULTILINE)


def sections_of(summary: str) -> dict[str, str]:
    """Each heading, in lower case, with the text below it."""
    parts = _HEADING.split(summary)
    return {
        heading.strip(" \r#:*").lower(): text.strip() for heading, text in zip(parts[1::2], parts[2::2], strict=True)
    }


def goal_of(summary: str) -> str:
    return sections_of(summary).get("goal", "")


def relevant_files_of(summary: str) -> list[str]:
    """The path that starts each line under Relevant Files, as in "- `src/cart.py` — rounds the total"."""
    paths = (path.rstrip(".") for path in _LISTED_PATH.findall(sections_of(summary).get("relevant files", "")))
    return list(dict.fromkeys(path for path in paths if "/" in path or "." in path))
