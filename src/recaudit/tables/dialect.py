"""Working out, from its first lines, how a text table is laid out."""

import csv
import re
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from recaudit.tables.columns import is_known, numbered_items
from recaudit.tables.files import LONGEST_LINE
from recaudit.tables.layout import Layout, TableError
from recaudit.tables.values import FLAGS

SPACES = " "
UNIT_SEPARATOR = "\x1f"
"""Stands in for separators of several characters."""

_SEPARATORS = ("\t", "::", ";", ",", "|", SPACES)
MOST_TITLE_ROWS = 30
_MOST_NAMES = 100
_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_DIGIT = re.compile(r"\d")
_FIELD_LIMIT_TURN = threading.Lock()
"""The csv module has one limit for the process, and vectors are read beside other tables."""


@dataclass(frozen=True)
class Row:
    line: int
    """Where the row starts, from 0."""
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells, less any empty ones at the end."""
        return max(place for place, cell in enumerate(self.cells, 1) if cell)


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: list[str] | None
    data: list[Row]
    fit: tuple[int, float]
    """How well the separator explains the lines: names recognised, then rows of equal width."""


def sniff(lines: list[str], layout: Layout) -> Dialect:
    with _FIELD_LIMIT_TURN:
        candidates = [_read_with(separator, lines, layout) for separator in _SEPARATORS]
    best = max(candidates, key=lambda dialect: dialect.fit)
    if best.header is not None:
        for row in best.data:
            if row.width > len(best.header):
                raise TableError(
                    f"line {row.line + 1} has {row.width} fields but the header has "
                    f"{len(best.header)}; quote values that hold the separator"
                )
    return best


def _read_with(separator: str, lines: list[str], layout: Layout) -> Dialect:
    rows = _split(separator, lines)
    if not rows:
        return Dialect(separator, None, [], (0, 0.0))
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    names, start = _named_header(rows, layout)
    if not names:
        start = next((n for n, row in enumerate(rows) if not _is_title(row, width)), 0)
    has_header = names > 0 or _stands_out(rows[start], rows[start + 1 :])
    body = rows[start:]
    even = sum(len(row.cells) == width and not _has_stray_quote(row) for row in body) / len(rows)
    if min(width, len(body[0].cells)) == 1 or even < 0.5:
        # One column: a tab, the first candidate, is the least likely to be part of an id.
        even = 0.0
    if separator == SPACES and names < 2 and not all(map(_DIGIT.search, rows[-1].cells)):
        names, even = 0, 0.0
    header = body[0].cells if has_header else None
    return Dialect(separator, header, body[has_header:], (names if even else min(names, 1), even))


def _split(separator: str, lines: list[str]) -> list[Row]:
    """The rows that hold anything."""
    if separator == "::":
        lines, separator = [line.replace("::", UNIT_SEPARATOR) for line in lines], UNIT_SEPARATOR
    elif separator == SPACES:
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 0
    usual_limit = csv.field_size_limit(2 * LONGEST_LINE)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(Row(line, cells))
            line = reader.line_num
    except csv.Error:
        pass  # The wrong separator may split badly: the rows so far are the sample.
    finally:
        csv.field_size_limit(usual_limit)
    return rows


def _named_header(rows: list[Row], layout: Layout) -> tuple[int, int]:
    """The most column names that an early row holds, and that row's place."""
    best, start, data_began = (0, 0), 0, False
    for place, row in enumerate(rows[:MOST_TITLE_ROWS]):
        others = [other.cells for other in rows if other.cells != row.cells]
        names = [
            cell
            for column, cell in enumerate(row.cells[:_MOST_NAMES])
            if is_known(cell, layout)
            and not any(cells[column : column + 1] == [cell] for cells in others)
        ]
        # A title may say "users" or "items"; a header more often says "user_id".
        merit = len(names), sum(name.lower().endswith("id") for name in names)
        if merit > best and (sum(merit) > 1 or not data_began):
            best, start = merit, place
        data_began |= _looks_like_data(row, rows[-1])
    return best[0], start


def _looks_like_data(row: Row, last: Row) -> bool:
    return (
        row.width == last.width and " " not in row.cells[0] and any(map(_DIGIT.search, row.cells))
    )


def _is_title(row: Row, width: int) -> bool:
    first = row.cells[0]
    if first.startswith(("#", "sep=")) and not _DIGIT.match(first[1:]):
        return True
    is_prose = not _NUMBER.fullmatch(first) and (" " in first or not _DIGIT.search(first))
    return width > 1 and is_prose and (row.width == 1 or len(row.cells) != width)


def _stands_out(first: Row, rest: list[Row]) -> bool:
    """Whether a row of unknown names is a header: words, above numbers or labels."""
    if not rest or any(map(_NUMBER.fullmatch, first.cells)):
        return False
    if first.cells[0].endswith(("_0", "_1")) and numbered_items(first.cells) == first.cells:
        return first.width > 1
    kinds: list[Callable[[str], object]] = [_NUMBER.fullmatch, lambda text: text.lower() in FLAGS]
    if not any(map(_DIGIT.search, first.cells)):
        kinds.append(_DIGIT.search)
    for column, cell in enumerate(first.cells):
        below = [row.cells[column] for row in rest if any(row.cells[column : column + 1])]
        for is_kind in kinds:
            if cell and below and not is_kind(cell) and all(map(is_kind, below)):
                return True
    return False


def _has_stray_quote(row: Row) -> bool:
    return any(cell.count('"') % 2 for cell in row.cells)
