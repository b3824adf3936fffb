"""Long tables, list columns and wide tables, each as a query with the same few columns."""

from dataclasses import dataclass

import polars as pl

from recaudit.tables import columns
from recaudit.tables.columns import ID, ITEM, ITEMS, RANK, SCORE, Role
from recaudit.tables.layout import TableError, none_of, quoted
from recaudit.tables.opening import Opened

_BRACKETED = r"(?s)^\s*(\[.*\]|\{(.*,.*|[^-]*)\}|\(.*,.*\))\s*$"
_QUOTED_OR_BARE = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^\s,;|\[\](){}]+"""
_NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"
_PAIR = (
    r"""[\[({]\s*(?:["']?\w+["']?\s*[:=]\s*)?"""  # A bracket and perhaps a key,
    r"""("[^"]*"|'[^']*'|[^\s,\[\](){}]+)"""  # the item,
    r"\s*(?:,[^\[\](){}]*)?[\])}]"  # and the rest, such as a score.
)


@dataclass(frozen=True)
class Shape:
    name: str
    """The column that holds the items, or the first of them."""
    items: pl.Expr
    scores: pl.Expr | None
    is_listed: bool
    """Whether ``items`` and ``scores`` are lists, rather than one value a row."""
    is_text: bool


def find_shape(table: Opened, user: str | None, named: str | None, role: Role = ITEM) -> Shape:
    names = [name for name in table.columns if name != user]
    column = role.find(names, named) or ITEMS.find(names)
    if column is None and (slots := columns.numbered_items(names)):
        return _wide(table, slots, columns.numbered_scores(names))
    if column is None:
        lists = [name for name in names if name not in SCORE and _holds_lists(table, name)]
        column = lists[0] if len(lists) == 1 else role.require(table.columns, named)
    names.remove(column)
    dtype = table.schema[column]
    if _is_list(dtype):
        return _listed(table, column, names)
    if dtype == pl.String and (items := _lists_in_text(table, column)) is not None:
        score = SCORE.find(names)
        scores = (
            _lists_in_text(table, score) if score and table.schema[score] == pl.String else None
        )
        return Shape(column, items, scores, is_listed=True, is_text=True)
    return Shape(column, pl.col(column), None, is_listed=False, is_text=table.is_text)


def _is_list(dtype: object) -> bool:
    return isinstance(dtype, pl.List | pl.Array)


def _as_list(table: Opened, column: str) -> pl.Expr:
    is_array = isinstance(table.schema[column], pl.Array)
    return pl.col(column).arr.to_list() if is_array else pl.col(column)


def _holds_lists(table: Opened, column: str) -> bool:
    dtype = table.schema[column]
    return _is_list(dtype) or (dtype == pl.String and _is_bracketed(_sample(table, column)))


def _sample(table: Opened, column: str) -> pl.Series:
    return table.body(column).select(column).head(1000).collect().to_series().drop_nulls()


def _is_bracketed(sample: pl.Series) -> bool:
    return len(sample) > 0 and sample.str.contains(_BRACKETED).all()


def _wide(table: Opened, slots: list[str], scores: list[str]) -> Shape:
    items = [pl.col(slot) for slot in slots]
    if len({table.schema[slot] for slot in slots}) > 1:
        # Gaps make some columns floats; as a common type, floats would round the long integers.
        items = [
            (item.fill_nan(None) if table.schema[slot].is_float() else item).cast(pl.String)
            for item, slot in zip(items, slots, strict=True)
        ]
    numeric = all(table.schema[slot].is_numeric() for slot in slots)
    paired = pl.concat_list(scores) if len(scores) == len(slots) else None
    return Shape(slots[0], pl.concat_list(items), paired, True, table.is_text or numeric)


def _listed(table: Opened, column: str, others: list[str]) -> Shape:
    dtype = table.schema[column]
    assert isinstance(dtype, pl.List | pl.Array)
    lists = _as_list(table, column)
    if _is_list(dtype.inner):
        pair = pl.element().cast(pl.List(pl.String)).list
        message = f"column {quoted(column)} holds lists of {{}} values; export (item, score) pairs"
        sizes = lists.list.eval(pair.len().filter(pair.len() != 2)).list.first()
        lists = pl.when(none_of(sizes, message)).then(lists)
        return Shape(
            column, lists.list.eval(pair.first()), lists.list.eval(pair.last()), True, True
        )
    if not isinstance(dtype.inner, pl.Struct):
        score = SCORE.find([name for name in others if _is_list(table.schema[name])])
        scores = _as_list(table, score) if score else None
        return Shape(column, lists, scores, is_listed=True, is_text=False)
    fields = [field.name for field in dtype.inner.fields]
    score = SCORE.find(fields)
    if rank := RANK.find(fields):
        lists = lists.list.eval(pl.element().sort_by(pl.element().struct.field(rank)))
    unclaimed = [name for name in fields if name != score]
    item = ITEM.find(fields) or ID.find(fields)
    item = item or (unclaimed[0] if len(unclaimed) == 1 else ITEM.require(fields))
    items = lists.list.eval(pl.element().struct.field(item))
    scores = lists.list.eval(pl.element().struct.field(score)) if score else None
    return Shape(column, items, scores, is_listed=True, is_text=False)


def _lists_in_text(table: Opened, column: str) -> pl.Expr | None:
    """Lists as JSON, Python, NumPy or SQL print them, or joined by one separator."""
    text = pl.col(column)
    sample = _sample(table, column)
    if _is_bracketed(sample):
        return _bracketed(text, sample)
    if column not in ITEMS and column not in SCORE and not columns.plain(column).endswith("s"):
        return None
    separator = next((mark for mark in "|;," if sample.str.contains(mark, literal=True).any()), " ")
    if not sample.str.strip_chars().str.contains(separator, literal=True).any():
        return None
    return text.str.strip_chars().str.split(separator)


def _bracketed(text: pl.Expr, sample: pl.Series) -> pl.Expr:
    if sample.str.contains(r"[\s,]\.\.\.[\s,]").any():
        raise TableError(
            f"lists in column {quoted(sample.name)} were cut short with '...' when printed; "
            "export them as JSON, or one item a row"
        )
    faults = pl.when(~text.str.contains(_BRACKETED)).then(text)
    message = f"{{}} in column {quoted(sample.name)} is not a list like the others; correct it"
    text = pl.when(none_of(faults, message)).then(text)
    text = text.str.replace_all(_NUMPY_SCALAR, "$1").str.strip_chars()
    if sample.str.contains(r"^\s*\[\s*(Row)?[\[({]").any():
        _require_item_first(sample)
        text = text.str.slice(1).str.replace_all("Row(", "(", literal=True)
        text = text.str.replace_all(_PAIR, "$1")
    elif sample.str.contains(r"""^\s*\{\s*("[^"]*"|'[^']*'|\w+)\s*:""").any():
        raise TableError(
            f"column {quoted(sample.name)} holds mappings, not lists; export one item a row"
        )
    token = pl.element()
    unquoted = (
        pl.when(token.str.starts_with('"'))
        .then(("[" + token + "]").str.json_path_match("$[0]"))
        .otherwise(token.str.replace(r"^'(.*)'$", "$1"))
    )
    tokens = text.str.extract_all(_QUOTED_OR_BARE)
    return tokens.list.eval(unquoted)


def _require_item_first(sample: pl.Series) -> None:
    keys = sample.str.extract(r"""^\s*\[\s*(?:Row)?[({]\s*["']?(\w+)["']?\s*[:=]""").drop_nulls()
    if not all(key in ITEM or key in ID for key in keys.unique()):
        raise TableError(
            f"entries in column {quoted(sample.name)} do not begin with the item; "
            "export them as JSON Lines or Parquet"
        )
