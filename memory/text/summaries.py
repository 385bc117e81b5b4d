"""Session summaries are Markdown with headings such as Goal, Discoveries, Accomplished and Relevant Files."""

import re

SUMMARY_TYPE = "session_summary"
_HEADING = re.compile(r"^#{1,6}[ \t]++(.+)$", re.MULTILINE)


def sections_of(summary: str) -> dict[str, str]:
    """Each heading, in lower case, with the text below it."""
    parts = _HEADING.split(summary)
    return {
        heading.strip(" \r#:*").lower(): text.strip() for heading, text in zip(parts[1::2], parts[2::2], strict=True)
    }


def goal_of(summary: str) -> str:
    return sections_of(summary).get("goal", "")
