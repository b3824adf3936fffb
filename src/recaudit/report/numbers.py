"""Numbers as people read them: short, and never rounded across a limit that matters."""

from decimal import Decimal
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
    exact = _hundredfold(rate)
    marks = (Decimal(0), _hundredfold(limit), Decimal(100))
    roundings = (round(exact, places) for places in count(0 if exact >= 10 else 1))
    shown = next(
        rounded
        for rounded in roundings
        if all(rounded.compare(mark) == exact.compare(mark) for mark in marks)
    )
    return f"{shown:f}%" if shown else "0%"


def percent_range(interval: Interval | TprAtFpr, limit: float = 0.0) -> str:
    return f"{percent(interval.low, limit)} to {percent(interval.high, limit)}"


def decimal(share: float) -> str:
    """Three places. Only a perfect one reads as 1."""
    return f"{share if share == 1 else min(share, 0.999):.3f}"


def whole(number: int) -> str:
    return f"{number:,}"


def _hundredfold(rate: float) -> Decimal:
    return (Decimal(str(rate)) * 100).normalize()
