"""Keeping text in a CSV file from running as a formula in a spreadsheet, reversibly.

Text that begins like a formula gets an apostrophe in front. So does text that already looks
escaped, which is what lets a reader take exactly one away.
"""

import polars as pl

_FORMULA = r"'*[=+\-@\t\r]"


def escaped(text: pl.Expr) -> pl.Expr:
    is_risky = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(r"^-[0-9]+$")
    return pl.when(is_risky).then("'" + text).otherwise(text)


def unescaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^'({_FORMULA})", "$1")
