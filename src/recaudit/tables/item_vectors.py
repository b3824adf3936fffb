"""An owner's own vectors for items."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.data import Codes, Flags, Floats, ItemVectors, Source, Vocabulary
from recaudit.native import in_threads
from recaudit.tables.columns import ID, ITEM, listed, plain
from recaudit.tables.entries import NO_ITEM, require_rows
from recaudit.tables.ids import encode_ids
from recaudit.tables.layout import USUAL, Layout, Table, TableError, quoted
from recaudit.tables.opening import open_table, without_padding
from recaudit.tables.values import to_numbers

_ROW_NUMBERS = ("column1", "unnamed0", "index", "indexlevel0")
_ONLY_NUMBERS = "correct it, or remove a column that is no dimension"
_LARGEST = 1e15
"""Beyond this, the square of a distance may overflow."""


@dataclass(frozen=True, eq=False)
class LabelledVectors:
    items: Vocabulary
    codes: Codes
    """The item of each row of the blocks."""
    blocks: list[Floats]
    """Rows of float32, as they lie in the table: joining them would copy them all."""

    def coded_by(self, catalogue: Vocabulary) -> ItemVectors:
        """``catalogue`` has all of these items."""
        codes = catalogue.codes(self.items.labels).take(self.codes)
        return ItemVectors.placed(self.blocks, codes, len(catalogue))


def read_item_vectors(table: Table, layout: Layout = USUAL) -> tuple[LabelledVectors, Source]:
    with open_table(table, layout) as opened:
        opened.name_columns([ITEM.usual])
        names = opened.columns
        item = ITEM.find(names, layout.item_column) or ID.find(names) or ITEM.require(names)
        frame = opened.collect(opened.body(item))
        items, codes = encode_ids(frame[item], is_text=opened.is_text)
        opened.skip(NO_ITEM, codes < 0)
        require_rows(opened, len(items))
        if (codes < 0).any():
            frame, codes = frame.filter(codes >= 0), codes[codes >= 0]
        blocks = _blocks(frame.drop({item, *opened.partitions}), items.labels.gather(codes))
        if len(broken := codes[~np.concatenate(list(in_threads(_are_usable, blocks)))]):
            raise TableError(
                f"the vector of item {quoted(items.labels[int(broken.min())])} has an empty, NaN, "
                f"infinite or huge value ({len(broken):,} in all); correct or remove those rows"
            )
        if len(codes) > len(items):
            repeated = items.labels[int(np.bincount(codes).argmax())]
            raise TableError(f"item {quoted(repeated)} has several vectors; keep one row an item")
        if len(items) > 1 and all((block == blocks[0][0]).all() for block in blocks):
            raise TableError("gives every item the same vector; export the trained ones")
        return LabelledVectors(items, codes, blocks), opened.source()


def _are_usable(rows: Floats) -> Flags:
    if rows.min() > -_LARGEST and rows.max() < _LARGEST:
        return np.ones(len(rows), np.bool_)
    return np.asarray((rows.min(axis=1) > -_LARGEST) & (rows.max(axis=1) < _LARGEST))


def _blocks(frame: pl.DataFrame, ids: pl.Series) -> list[Floats]:
    columns = [c for c in without_padding(frame) if plain(c.name) not in _ROW_NUMBERS]
    if not columns:
        raise TableError("has no column beside the item's id; add one for each dimension")
    lists = [found for column in columns if (found := _as_lists(column)) is not None]
    if len(lists) > 1:
        names = listed([column.name for column in lists])
        raise TableError(f"{names} could each be the vector; keep only one of them")
    if not lists:
        numbers = pl.DataFrame(
            [to_numbers(column, _ONLY_NUMBERS).cast(pl.Float32) for column in columns]
        )
        return [numbers.to_numpy(order="c")]
    sizes = lists[0].list.len().fill_null(0).to_numpy()
    usual = int(np.bincount(sizes).argmax())
    if not usual or (sizes != usual).any():
        odd = int((sizes != usual).argmax() if usual else sizes.argmin())
        raise TableError(
            f"the vector of item {quoted(ids[odd])} has {sizes[odd]} values where "
            f"{usual or 'some'} are needed; give every item as many"
        )
    # Text is read whole, since one number's spelling can settle another's.
    is_text = lists[0].dtype == pl.List(pl.String)
    return [
        to_numbers(chunk.explode(), _ONLY_NUMBERS).cast(pl.Float32).to_numpy().reshape(-1, usual)
        for chunk in ([lists[0]] if is_text else lists[0].get_chunks())
        if len(chunk)
    ]


def _as_lists(column: pl.Series) -> pl.Series | None:
    if isinstance(column.dtype, pl.Array):
        return column.arr.to_list()
    if isinstance(column.dtype, pl.List):
        return column
    number = r"[-+]?[\d.]+([eE][-+]?\d+)?"
    several = rf"^\s*([\[{{]|\(.*,|{number}((\s+|\s*[;|]\s*){number}|(,\s*{number}){{2}}))"
    if column.dtype == pl.String and column.drop_nulls().head(1).str.contains(several).any():
        return column.str.replace_all(r"np\.\w+", "").str.extract_all(r"[^\s,;|\[\](){}]+")
    return None
