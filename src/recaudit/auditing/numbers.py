"""Numbers as people read them: short, and never rounded across a limit that matters."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from itertools import count

from recaudit.auditing.results import Interval, TprAtFpr


def exact_percent(rate: float) -> str:
    """For a rate that was chosen rather than measured."""
    return f"{_hundredfold(rate):f}%"


def percent(rate: float, limit: float = 0.0) -> str:
    """Whole points from 10%, else tenths; more where that would touch ``limit``, 0 or 100%."""
    if 0 < rate < 1e-5:
        return "<0.001%"
    if 0 < 1 - rate < 1e-5:
        return ">99.999%"
    return _rounded(rate, ROUND_HALF_EVEN, (0, limit, 1))


def percent_range(interval: Interval | TprAtFpr, limit: float = 0.0) -> str:
    """Rounded outwards, so that the interval shown holds the true one."""
    marks = (limit,) if limit else ()
    low = _rounded(interval.low, ROUND_FLOOR, marks)
    return f"{low} to {_rounded(interval.high, ROUND_CEILING, marks)}"


def at_least_percent(rate: float, limit: float) -> str:
    return _rounded(rate, ROUND_FLOOR, (limit,))


def decimal(share: float) -> str:
    """Three places. Only a perfect one reads as 1."""
    return f"{share if share == 1 else min(share, 0.999):.3f}"


def decimal_range(interval: Interval) -> str:
    step = Decimal("0.001")
    low = Decimal(str(interval.low)).quantize(step, ROUND_FLOOR)
    return f"{low} to {Decimal(str(interval.high)).quantize(step, ROUND_CEILING)}"


def whole(number: int) -> str:
    return f"{number:,}"


def _rounded(rate: float, rounding: str, marks: tuple[float, ...]) -> str:
    """With the fewest digits that leave the rate on its own side of every mark."""
    exact, lines = _hundredfold(rate), [_hundredfold(mark) for mark in marks]
    steps = (Decimal(10) ** -places for places in count(0 if exact >= 10 else 1))
    shown = next(
        rounded
        for rounded in (exact.quantize(step, rounding) for step in steps)
        if all(rounded.compare(line) == exact.compare(line) for line in lines)
    )
    return f"{shown:f}%" if shown else "0%"


def _hundredfold(rate: float) -> Decimal:
    return (Decimal(str(rate)) * 100).normalize()
