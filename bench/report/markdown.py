"""Figures and tables as text."""

import math
from collections.abc import Callable, Iterable, Sequence

from report.results import Spread

ABSENT = "–"

Row = Sequence[str]


def whole(number: float) -> str:
    return f"{number:,.0f}"


def brief(number: float) -> str:
    """At least two significant digits, down to 0.01."""
    if abs(number) >= 9.95:
        return whole(number)
    return f"{number:.1f}" if abs(number) >= 0.995 else f"{number:.2f}"


def three_digits(number: float) -> str:
    return whole(round(number, 2 - math.floor(math.log10(number))) if number > 0 else number)


def with_range(spread: Spread, digits: Callable[[float], str], unit: str = "") -> str:
    """Such as "8.6 s (8.4–9.1)". The range is left out if its ends read the same."""
    median, low, high = map(digits, (spread.median, spread.low, spread.high))
    return median + unit + ("" if low == high else f" ({low}–{high})")


def duration(seconds: Spread) -> str:
    if seconds.median >= 0.9995:
        return with_range(seconds, brief, " s")
    return with_range(seconds, lambda number: brief(number * 1000), " ms")


def microseconds(seconds: Spread) -> str:
    return with_range(seconds, lambda number: brief(number * 1e6), " µs")


def count(spread: Spread) -> str:
    return with_range(spread, whole)


def memory(mib: Spread) -> str:
    return with_range(mib, whole, " MiB")


def rate(per_second: Spread) -> str:
    return with_range(per_second, three_digits)


def ratio(above: Spread, below: Spread) -> str:
    return f"{brief(above.median / below.median)}×"


def table(heads: Row, rows: Iterable[Row]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
