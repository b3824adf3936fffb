"""A workbook's one table, as the tab-separated text that it would have been saved as."""

from pathlib import Path

import polars as pl

from recaudit.tables.columns import is_known, listed
from recaudit.tables.dialect import MOST_TITLE_ROWS
from recaudit.tables.layout import Layout, TableError


def as_text(path: Path, layout: Layout) -> str:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheets = {
            name: book.load_sheet(name, header_row=None, dtypes="string").to_polars()
            for name in book.sheet_names
        }
        filled = [name for name, sheet in sheets.items() if sheet.height]
        tables = [name for name in filled if _has_known_name(sheets[name], layout)] or filled
        if len(tables) > 1:
            raise TableError(f"sheets {listed(tables)} could each be the table; keep only one")
        if not tables:
            return ""
        numbers = book.load_sheet(tables[0], header_row=None, dtypes="float").to_polars()
    except fastexcel.FastExcelError:
        raise TableError(
            "is a zip archive or a damaged workbook; unpack or save it again"
        ) from None
    columns = [_faithful(cells, numbers[cells.name]) for cells in sheets[tables[0]]]
    return pl.DataFrame(columns).write_csv(include_header=False, separator="\t")


def _has_known_name(sheet: pl.DataFrame, layout: Layout) -> bool:
    rows = sheet.head(MOST_TITLE_ROWS).rows()
    return any(cell and is_known(cell, layout) for row in rows for cell in row)


def _faithful(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, a number loses decimals past the ninth, and invents digits past the fifteenth."""
    is_cut = (cells.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    cells = cells.zip_with(~is_cut, numbers.cast(pl.String))
    long = cells.filter(cells.str.contains(r"^[1-9][0-9]{15,37}$"))
    as_floats = long.cast(pl.Float64).cast(pl.Int128).cast(pl.String)
    is_rounded = (as_floats == long) & ((long.str.len_bytes() > 16) | long.str.ends_with("0"))
    if long.is_empty() or not is_rounded.all():
        return cells
    return cells.replace({digits: f"{float(digits):.14E}" for digits in long.unique()})
