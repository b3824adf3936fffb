"""Times, however they are spelled, as Unix seconds. A time without a zone is in UTC."""

from dataclasses import dataclass
from datetime import date
from itertools import product

import numpy as np
import polars as pl

from recaudit.data import Floats
from recaudit.errors import InputError
from recaudit.tables.layout import TableError, quoted
from recaudit.tables.spool import Column, Spool
from recaudit.tables.values import present, to_numbers

_PLAIN_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y"),
)
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
_CLOCKS = (
    *("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"),
    *(" %H:%M:%S%.f%#z", "T%H:%M:%S%.f%#z", "T%H:%M%#z", " %H:%M:%S%.f UTC", " %H:%M:%S GMT"),
)
_COMPACT = ((19e6, 21e6, "%Y%m%d"), (19e12, 21e12, "%Y%m%d%H%M%S"))
_DAY = 86_400
_YEAR_1000 = -3.06e10
_MEND = "write times as 2024-01-31 or as Unix seconds"


@dataclass(frozen=True, eq=False)
class Times:
    order: Column | None
    """Values that sort as the times do; NaN where a row has none."""
    problem: str | None = None
    """Why ``order`` is absent, or is not Unix seconds."""


class TimeColumn:
    """Reads 01/02/2024 both ways, until a date such as 13/02/2024 rules one out."""

    def __init__(self, name: str, spool: Spool) -> None:
        self._name, self._spool = name, spool
        self._readings: dict[tuple[str, ...], Column] = {_DAY_FIRST: [], _MONTH_FIRST: []}
        self._example: str | None = None
        self._unread: str | None = None

    def add(self, values: pl.Series) -> None:
        if not self._readings:
            return
        if (plain := _from_numbers(values)) is None:
            text = present(values) if not values.dtype.is_nested() else pl.Series(["a list"])
            plain = _parsed(text, _PLAIN_DATES, np.full(len(text), np.nan))
            if len(rest := _unparsed(text, plain)):
                self._example = self._example or text[int(rest[0])]
                self._add_both_ways(text, plain)
                return
        kept = self._spool.put(plain)
        for batches in self._readings.values():
            batches.append(kept)

    def _add_both_ways(self, text: pl.Series, plain: Floats) -> None:
        for dates in list(self._readings):
            seconds = _parsed(text, dates, plain.copy())
            self._readings[dates].append(self._spool.put(seconds))
            if len(unread := _unparsed(text, seconds)):
                self._unread = text[int(unread[0])]
                del self._readings[dates]

    def finish(self) -> Times:
        where = f"in column {quoted(self._name)}" if self._name else "as given"
        if not self._readings:
            return Times(None, f"{quoted(self._unread)} {where} cannot be read as a time; {_MEND}")
        first, *others = list(self._readings.values())[: 2 if self._example else 1]
        if not others:
            return Times(first)
        one, other = np.hstack(
            [_extremes(a.read(), b.read()) for a, b in zip(first, others[0], strict=True)]
        )
        if np.array_equal(one, other):
            return Times(first)
        problem = f"{quoted(self._example)} {where} could be day/month or month/day; {_MEND}"
        agree = not (np.diff(other[np.argsort(one)]) < 0).any()
        return Times(first if agree else None, problem)


def _extremes(one: Floats, other: Floats) -> Floats:
    """Both readings of each day's first and last time, which show whether their orders agree."""
    times = pl.DataFrame({"one": one, "other": other}).cast(pl.Float64).drop_nans()
    days = times.group_by(
        (pl.col("one") // _DAY).alias("day"), (pl.col("other") // _DAY).alias("or day")
    )
    return pl.concat([days.min(), days.max()]).select("one", "other").to_numpy().T


def parse_time(value: str | float | date) -> float:
    """One moment, spelled as in any table, in Unix seconds."""
    column = TimeColumn("", Spool())
    column.add(pl.Series([str(value)]))
    times = column.finish()
    if times.order is None or times.problem or not np.isfinite(times.order[0].read()[0]):
        raise InputError(times.problem or f"{quoted(value)} is not a time; {_MEND}")
    return float(times.order[0].read()[0])


def _from_numbers(values: pl.Series) -> Floats | None:
    """None for text that is not numbers."""
    if values.dtype in (pl.Datetime, pl.Date):
        return _seconds(values)
    try:
        if values.dtype == pl.String:
            first = values.drop_nulls().head(1)
            if first.str.contains(r"^\s*\d{1,4}\.\d\d?\.\d+\s*$").any():
                return None
            to_numbers(first)
        numbers = to_numbers(values).cast(pl.Float64)
    except TableError:
        return None
    seconds = numbers.to_numpy()
    low, high = np.fmin.reduce(seconds, initial=np.inf), np.fmax.reduce(seconds, initial=0)
    for start, stop, spelling in _COMPACT:
        if start <= low <= high < stop:
            digits = numbers.cast(pl.Int64, strict=False).cast(pl.String)
            dates = digits.str.to_datetime(spelling, strict=False)
            if dates.null_count() == numbers.null_count():
                return _seconds(dates)
    # No real time in seconds reaches 1e11, so these are milli-, micro- or nanoseconds.
    for _ in range(3 if high >= 1e11 else 0):
        seconds = np.where(seconds >= 1e11, seconds / 1000, seconds)
    return seconds


def _seconds(moments: pl.Series) -> Floats:
    return np.asarray(moments.dt.epoch("us").to_numpy() / 1e6)


def _unparsed(text: pl.Series, seconds: Floats) -> np.ndarray:
    return np.flatnonzero(np.isnan(seconds) & text.is_not_null().to_numpy())


def _parsed(text: pl.Series, dates: tuple[str, ...], seconds: Floats) -> Floats:
    """Fill in ``seconds``, each time with the spelling of the first value still unread."""
    while len(rows := _unparsed(text, seconds)):
        rest = text.gather(rows)
        spellings = (day + clock for day, clock in product(dates, _CLOCKS))
        fitting = (s for s in spellings if not np.isnan(_as_spelled(rest.head(1), s)[0]))
        if (spelling := next(fitting, None)) is None:
            break
        seconds[rows] = _as_spelled(rest, spelling)
    return seconds


def _as_spelled(text: pl.Series, spelling: str) -> Floats:
    seconds = _seconds(text.str.to_datetime(spelling, time_unit="us", strict=False))
    # "%Y" takes the 24 of 01/02/24 for the year 24.
    return np.where(seconds > _YEAR_1000, seconds, np.nan)
