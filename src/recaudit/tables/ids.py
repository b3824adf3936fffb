"""Ids: undoing what floats and spreadsheets do to one, and turning a column of them into codes.

Rows are numbered as they come. Only the distinct ids are kept, cleaned and sorted.
"""

import numpy as np
import polars as pl

from recaudit.data import Codes, Vocabulary
from recaudit.data.numbering import Numbering
from recaudit.data.vocabulary import are_integers
from recaudit.tables.layout import TableError, quoted
from recaudit.tables.values import present

_BLANKS = " \t\r\n\u00a0\u200b\ufeff\u202f\u3000"
_EXACT_BELOW: dict[type, float] = {pl.Float16: 2.0**11, pl.Float32: 2.0**24, pl.Float64: 2.0**53}
_WHOLE_FLOAT = r"^(-?(?:0|[1-9][0-9]*))[.,]0+$"
_FRACTION = r"^-?[0-9]+[.,][0-9]*[1-9][0-9]*$"
_SCIENTIFIC = r"^-?[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{1,3}$"
_BEYOND_FLOATS = r"^-?(?:9[0-9]{15}|[1-9][0-9]{16,})\.0$"
_GROUPED = r"^[1-9][0-9]{0,2}(?:[,.\s'][0-9]{3})+$"
_CODE_FENCE = "```"
_TOTAL = r"(?i)^(?:grand )?totals?:?$"
_FORMULA = r"'*[=+\-@\t\r]"


def to_labels(ids: pl.Series, *, is_text: bool, is_padded: bool = False) -> pl.Series:
    """Text, null where there is no id. Pass all of a column's distinct ids at once.

    ``is_padded`` says that short lists may have been filled up with "NA" or the like.
    """
    if ids.dtype.is_float() or ids.dtype.is_decimal():
        return _whole_numbers(ids).cast(pl.String)
    labels = ids.cast(pl.String)
    if ids.dtype.is_integer():
        return labels
    if not labels.str.contains(r"^$|[^0-9A-Za-z_]|^[^0-9]+$").any():
        return labels
    if is_text:
        # The parser leaves quotes that follow a space, or the = that keeps zeros in Excel.
        labels = labels.str.replace(r'^(?: +|=)"(.*)"\s*$', "$1")
    labels = labels.str.strip_chars(_BLANKS).replace("", None)
    if is_text:
        labels = unescaped(labels).replace(_CODE_FENCE, None)
        labels = _blanked_among_numbers(labels, labels.str.contains(_TOTAL))
        _refuse_grouped(labels)
    if is_padded:
        labels = _blanked_among_numbers(labels, present(labels).is_null())
    _refuse_rounded(labels.filter(labels.str.contains(_BEYOND_FLOATS)))
    labels = _without_exponents(labels)
    # Beside "1.5", "1.0" is a label in its own right.
    if labels.str.contains(_FRACTION).any():
        return labels
    return labels.str.replace(_WHOLE_FLOAT, "$1")


def _whole_numbers(ids: pl.Series) -> pl.Series:
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
        _refuse_rounded(ids.filter(ids.abs() >= _EXACT_BELOW[type(ids.dtype)]))
    if len(fractions := ids.filter(ids != ids.floor())):
        raise TableError(
            f"column {quoted(ids.name)} holds {fractions.sort()[0]}, which is not an id; "
            "export ids as whole numbers or text"
        )
    return ids.cast(pl.Int128)


def _without_exponents(labels: pl.Series) -> pl.Series:
    """R writes 100000 as 1e+05, and NumPy spells out every digit. 4.7102E+12 is past saving."""
    places = labels.str.contains(_SCIENTIFIC).arg_true()
    if not len(places):
        return labels
    text = labels.gather(places)
    numbers = text.str.replace(",", ".").cast(pl.Float64)
    mantissa = text.str.extract(r"^([^eE]+)").str.replace_all(r"\D", "")
    is_spelled_out = numbers.abs() < 10.0 ** mantissa.str.len_bytes()
    is_round = (mantissa.str.strip_chars_end("0").str.len_bytes() <= 2) & (numbers.abs() < 1e11)
    _refuse_rounded(text.filter(~(is_spelled_out | is_round)))
    return labels.clone().scatter(places, _whole_numbers(numbers).cast(pl.String))


def _blanked_among_numbers(labels: pl.Series, is_word: pl.Series) -> pl.Series:
    """Among text ids, any word may be one."""
    is_word = is_word.fill_null(False)
    others = labels.filter(~is_word).drop_nulls()
    if is_word.any() and len(others) and others.str.contains(r"^[0-9]+(\.0)?$").all():
        return labels.set(is_word, None)
    return labels


def _refuse_grouped(labels: pl.Series) -> None:
    is_grouped = labels.str.contains(_GROUPED)
    if is_grouped.any() and (is_grouped | labels.str.contains(r"^[0-9]{1,3}$")).all():
        raise TableError(
            f"id {quoted(labels.filter(is_grouped).min())} in column {quoted(labels.name)} looks "
            "like a number with a thousands separator; export that column again as text"
        )


def _refuse_rounded(rounded: pl.Series) -> None:
    if len(rounded):
        raise TableError(
            f"id {quoted(rounded.min())} in column {quoted(rounded.name)} has lost digits to "
            "floating point; export that column again as text"
        )


def escaped(text: pl.Expr) -> pl.Expr:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front.

    So does text that already looks escaped, which lets a reader take exactly one away.
    """
    is_risky = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(r"^-[0-9]+$")
    return pl.when(is_risky).then("'" + text).otherwise(text)


def unescaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^'({_FORMULA})", "$1")


class IdColumn:
    def __init__(self, name: str, *, is_text: bool, is_padded: bool = False) -> None:
        self._name, self._is_text, self._is_padded = name, is_text, is_padded
        self._numbering = Numbering()
        self._distinct: list[pl.Series] = []

    def number(self, ids: pl.Series) -> Codes:
        """A number for each row, the same wherever the same value comes."""
        if ids.dtype.is_nested() or ids.dtype in (pl.Boolean, pl.Object):
            raise TableError(
                f"column {quoted(self._name)} holds {ids.dtype.base_type()} values, not ids; "
                "export one number or text a row"
            )
        numbers, firsts = self._numbering.number(ids)
        if len(firsts):
            self._distinct.append(_detached(ids.gather(firsts)))
        return numbers

    def distinct(self) -> pl.Series:
        """The value behind each number, as it was written."""
        return pl.concat(self._distinct or [pl.Series(dtype=pl.String)]).rename(self._name)

    def finish(self) -> tuple[Vocabulary, Codes]:
        """The vocabulary, and each number's code: -1 where it stands for no id."""
        ids = self.distinct().rechunk()
        if ids.dtype in (pl.Int64, pl.Int32) and ids.count():
            return Vocabulary.by_sorting(ids)
        labels = to_labels(ids, is_text=self._is_text, is_padded=self._is_padded)
        found, codes = Vocabulary.by_sorting(labels)
        may_be_numeric = len(found) > 0 and (self._is_text or ids.dtype.is_numeric())
        return Vocabulary(found.labels, may_be_numeric and are_integers(found.labels)), codes


def _detached(ids: pl.Series) -> pl.Series:
    """Gathered text still points into its batch's buffers, and would keep them all alive."""
    return ids + "" if ids.dtype == pl.String else ids


def encode_ids(ids: pl.Series, *, is_text: bool) -> tuple[Vocabulary, Codes]:
    """A whole column's vocabulary and codes, with -1 where a row has no id."""
    column = IdColumn(ids.name, is_text=is_text)
    numbers = column.number(ids)
    vocabulary, codes = column.finish()
    return vocabulary, codes.take(numbers)


def compacted(vocabulary: Vocabulary, codes: Codes) -> tuple[Vocabulary, Codes]:
    """Without the ids that only skipped rows had."""
    used = np.zeros(len(vocabulary), np.bool_)
    used[codes] = True
    if used.all():
        return vocabulary, codes
    return vocabulary.subset(np.flatnonzero(used)), (used.cumsum(dtype=np.int32) - 1)[codes]
