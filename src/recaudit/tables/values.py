"""Numbers and yes-or-no labels, however they are spelled."""

import polars as pl

from recaudit.tables.layout import TableError, quoted
from recaudit.tables.spool import Column, Spool

FLAGS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "member"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n", "non-member"], False),
}
ABSENT = ["", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "<na>", "\\n", "-"]
_GROUPED_BY_COMMAS = r"^[-+]?[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,})$"
_GROUPED_BY_POINTS = r"^[-+]?[1-9]\d{0,2}((\.\d{3})+,\d*|(\.\d{3}){2,})$"
_EITHER = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def present(values: pl.Series) -> pl.Series:
    """Trimmed text, null where it says that there is no value. Not for ids: "NA" may be one."""
    text = values.cast(pl.String).str.strip_chars().str.strip_chars('"')
    return text.set(text.str.to_lowercase().is_in(ABSENT).fill_null(False), None)


def to_numbers(values: pl.Series, mend: str = "correct it or leave it empty") -> pl.Series:
    """Floats, null where a row has none."""
    if values.dtype.is_float():
        return values
    if values.dtype.is_nested():
        raise TableError(f"column {quoted(values.name)} holds lists; export one number a row")
    if values.dtype.is_numeric() or values.dtype == pl.Null:
        return values.cast(pl.Float64)
    numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
    if numbers.null_count() == values.null_count():
        return numbers
    text = present(values)
    numbers = _respelled(text)
    if len(unread := text.filter(numbers.is_null() & text.is_not_null())):
        raise TableError(
            f"{quoted(unread[0])} in column {quoted(values.name)} is not a number; {mend}"
        )
    return numbers


def _respelled(text: pl.Series) -> pl.Series:
    """Read decimal commas, thousands separators, typeset minus signs and percentages."""
    name = text.name
    text = text.str.replace_all(r"[\s'’]", "").str.replace("\u2212", "-")  # noqa: RUF001
    either = text.str.contains(_EITHER)
    others = text.filter(~either)
    commas_group = others.str.contains(_GROUPED_BY_COMMAS).any()
    if either.any() and not commas_group and not others.str.contains(",").any():
        raise TableError(
            f"{quoted(text.filter(either)[0])} in column {quoted(name)} could have a decimal "
            "comma or a thousands separator; write numbers with a point and no grouping"
        )
    if commas_group:
        text = text.str.replace_all(",", "")
    elif text.str.contains(_GROUPED_BY_POINTS).any():
        text = text.str.replace_all(".", "", literal=True)
    numbers = text.str.replace(",", ".").str.strip_suffix("%").cast(pl.Float64, strict=False)
    return numbers / (1 + 99 * text.str.ends_with("%").cast(pl.Int32))


def to_flags(values: pl.Series) -> pl.Series:
    """Booleans, null where a row has none."""
    if values.dtype == pl.Boolean:
        return values
    text = present(values)
    spelled = text.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "$1")
    flags = spelled.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean)
    if len(unread := text.filter(flags.is_null() & text.is_not_null())):
        raise TableError(
            f"{quoted(unread[0])} in column {quoted(values.name)} is not a label; "
            "use 1/0, true/false or yes/no"
        )
    return flags


class NumberColumn:
    """Gathers numbers: in 32 bits, unless they must be ``exact``."""

    def __init__(self, spool: Spool, *, exact: bool) -> None:
        self._spool, self._exact = spool, exact
        self.parts: Column = []

    def add(self, values: pl.Series) -> None:
        numbers = values if values.dtype in (pl.Int32, pl.Int64) else to_numbers(values)
        if not self._exact:
            numbers = numbers.cast(pl.Float32)
        self.parts.append(self._spool.put(numbers.to_numpy()))
