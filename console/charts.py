"""Daily figures as shapes for an SVG. Positions are hundredths of the plot, so a chart fits any width."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

Values = Sequence[float | None]  # None: nothing to measure that day


@dataclass(frozen=True)
class Chart:
    names: list[str]
    # For each series, an SVG path.
    paths: list[str]
    # For each line, a path that marks its latest value.
    ends: list[str]
    is_bars: bool
    ticks: list[str]  # from the top down
    dates: list[str]
    tips: list[str]  # for each day
    is_empty: bool


def chart(
    days: Sequence[date], series: Mapping[str, Values], *, is_bars: bool = False, show: Callable[[float], str]
) -> Chart:
    highest = max((value or 0 for values in series.values() for value in values), default=0)
    top = round_up(highest)
    labels = [f"{day.day} {day:%b}" for day in days]
    paths = [
        _bars(values, top, index, len(series)) if is_bars else _line(values, top)
        for index, values in enumerate(series.values())
    ]
    tips = [
        "\n".join(
            [label, *(f"{name}: {show(value)}" for name, value in zip(series, day, strict=True) if value is not None)]
        )
        for label, *day in zip(labels, *series.values(), strict=True)
    ]
    return Chart(
        names=list(series),
        paths=paths,
        ends=[] if is_bars else [f"M{point}h0" for values in series.values() for point in _points(values, top)[-1:]],
        is_bars=is_bars,
        ticks=[show(top), show(top / 2), show(0)],
        dates=[labels[0], labels[len(labels) // 2], labels[-1]],
        tips=tips,
        is_empty=not highest if is_bars else not any(paths),
    )


def round_up(value: float) -> int:
    """The top of an axis: a round number whose half is whole."""
    unit: int = 10 ** max(math.floor(math.log10(max(value, 1))) - 1, 0)
    return next(step * unit for step in (2, 4, 6, 10, 20, 30, 40, 60, 80, 100) if step * unit >= value)


def _bars(values: Values, top: float, index: int, count: int) -> str:
    slot = 100 / len(values)
    width = slot * 0.72 / count
    return "".join(
        f"M{slot * (day + 0.14) + width * index:.2f} 100v-{max(100 * value / top, 0.8):.1f}h{width * 0.92:.2f}V100z"
        for day, value in enumerate(values)
        if value
    )


def _line(values: Values, top: float) -> str:
    """It passes over the days without a value, such as weekends."""
    points = _points(values, top)
    return f"M{'L'.join(points)}" if points else ""


def _points(values: Values, top: float) -> list[str]:
    slot = 100 / len(values)
    known = ((day, value) for day, value in enumerate(values) if value is not None)
    return [f"{slot * (day + 0.5):.2f} {100 - 100 * value / top:.1f}" for day, value in known]
