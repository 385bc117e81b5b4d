"""Finds the time that a question is about: "last week", "in March 2025", "on 9 March", "two days ago"."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

Span = tuple[datetime, datetime]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "few": 3, "couple of": 2}
# The first month of each; seasons are the northern hemisphere's.
_QUARTERS = {"q1": 1, "q2": 4, "q3": 7, "q4": 10, "spring": 3, "summer": 6, "fall": 9, "autumn": 9, "winter": 12}
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
_YEARS_BACK = 15
# Between these, adding or taking away any span that the patterns allow stays within `datetime`.
_SAFE_YEARS = (1001, 9998)

_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?"
)
_YEAR = r"(?:19|20)\d\d"
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_COUNT = rf"(\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = f"({'|'.join(_UNITS)})"
_ISO_DATE = re.compile(rf"\b({_YEAR})-(\d\d)(?:-(\d\d))?\b")
_NAMED_DATE = re.compile(rf"\b(?:{_DAY} (?:of )?)?({_MONTH})\b(?:\.? {_DAY}\b)?(?:,? ?({_YEAR})\b)?")
_QUARTER = re.compile(rf"\b({'|'.join(_QUARTERS)}) (?:of )?({_YEAR})\b")
_WHOLE_YEAR = re.compile(rf"\b(?:in|during|of|from|since|before|after) ({_YEAR})\b")
_LEADS_TO_A_MONTH = re.compile(r"\b(?:in|during|of|since|before|after|last|early|mid|late|from|until)[ -]$")
_RELATIVE = re.compile(
    rf"\b(?:(today|yesterday)|(?:last|past) {_COUNT} {_UNIT}s|(?:a )?{_COUNT} {_UNIT}s? ago|(this|last|past) {_UNIT}"
    rf"|(?:on|last) ({'|'.join(_WEEKDAYS)}))\b",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Period:
    # Several, latest first, when the year was left out.
    spans: tuple[Span, ...]
    # Words such as "last week", which a memory from that week would not hold.
    relative_words: str = ""


def period_in(text: str, now: datetime) -> Period | None:
    lower, now = text.lower(), now.astimezone(UTC)
    if spans := _absolute_spans(lower, now):
        return Period(tuple(sorted(spans, reverse=True)))
    if _SAFE_YEARS[0] < now.year < _SAFE_YEARS[1] and (match := _RELATIVE.search(text)):
        start, end = _relative_span(match, now)
        if text[: match.start()].lower().endswith("since "):
            end = now
        return Period(((start, end),), relative_words=match[0])
    return None


def _absolute_spans(text: str, now: datetime) -> list[Span]:
    found: list[tuple[int, list[Span]]] = []
    for match in _ISO_DATE.finditer(text):
        found.append((match.start(), _calendar_spans(match[1], int(match[2]), match[3], now)))
    for match in _NAMED_DATE.finditer(text):
        day = match[1] or match[3]
        # Alone, "may" and "march" are more often verbs.
        if day or match[4] or _LEADS_TO_A_MONTH.search(text[max(0, match.start() - 10) : match.start()]):
            found.append((match.start(), _calendar_spans(match[4], _MONTHS.index(match[2][:3]) + 1, day, now)))
    for match in _QUARTER.finditer(text):
        start = datetime(int(match[2]), _QUARTERS[match[1]], 1, tzinfo=UTC)
        found.append((match.start(), [(start, start + _UNITS["quarter"])]))
    if not found and (year := _WHOLE_YEAR.search(text)):
        start = datetime(int(year[1]), 1, 1, tzinfo=UTC)
        found.append((year.start(1), [(start, start + _UNITS["year"])]))
    found = [(at, spans) for at, spans in found[:4] if spans]
    if len(found) == 2 and re.search(r"\b(?:between|from) $", text[: found[0][0]]):
        end = found[1][1][0][1]
        return [(start, end) for start, _ in found[0][1] if start < end][:1]
    if len(found) == 1 and text[: found[0][0]].endswith("since "):
        return [(found[0][1][0][0], now)]
    return [span for _, spans in found for span in spans]


def _calendar_spans(year: str | None, month: int, day: str | None, now: datetime) -> list[Span]:
    spans = []
    for candidate in [int(year)] if year else range(now.year, now.year - _YEARS_BACK, -1):
        try:
            start = datetime(candidate, month, int(day or 1), tzinfo=UTC)
            if year or start <= now:
                spans.append((start, start + _UNITS["day" if day else "month"]))
        except (ValueError, OverflowError):  # 30 February
            continue
    return spans


def _relative_span(match: re.Match[str], now: datetime) -> Span:
    day_name, recent, recent_unit, ago, ago_unit, which, unit, weekday = (
        (group or "").casefold() for group in match.groups()
    )
    today = _start_of("day", now)
    if day_name or weekday:
        days_back = (now.weekday() - _WEEKDAYS.index(weekday)) % 7 or 7 if weekday else int(day_name == "yesterday")
        start = today - timedelta(days=days_back)
        return start, start + _UNITS["day"]
    if recent:
        return now - _UNITS[recent_unit] * _count(recent), now
    if ago:
        start = _start_of(ago_unit, now - _UNITS[ago_unit] * _count(ago))
        return start, start + _UNITS[ago_unit]
    start = _start_of(unit, now)
    if which == "this":
        return start, now
    if which == "past" or match.string[: match.start()].lower().endswith("the "):
        return now - _UNITS[unit], now
    return start - _UNITS[unit], start


def _count(word: str) -> int:
    return _COUNTS.get(word) or int(word)


def _start_of(unit: str, moment: datetime) -> datetime:
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return {
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(month=(day.month - 1) // 3 * 3 + 1, day=1),
        "year": day.replace(month=1, day=1),
    }[unit]
