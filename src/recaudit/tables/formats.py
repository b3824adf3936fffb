"""The files of one table, each of whatever format its content shows, as one lazy frame."""

import codecs
import json
import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from recaudit.tables import files, workbooks
from recaudit.tables.columns import listed
from recaudit.tables.dialect import SPACES, UNIT_SEPARATOR, sniff
from recaudit.tables.layout import Layout, TableError, none_of

DEEPEST_NESTING = 32
NOT_UTF8 = "is not UTF-8 text; name its encoding with --encoding, such as cp1252 or utf-16"

_OVERFLOW = "\x1foverflow"
_TOO_MANY_FIELDS = (
    "a row has more fields than the first rows, up to {}; quote values that hold the separator"
)
_SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 200
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_ARCHIVES = (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY", b"\x1f\x8b", b"7z\xbc\xaf")
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
_JSON_IDS = re.compile(rb'(\xef\xbb\xbf)?\s*\[\s*[-\d"][^\]]*(\]\s*)?')
_JSON_STRING = re.compile(rb'"[^"\n]*"')
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"\n'))


@dataclass(frozen=True)
class Scan:
    frame: pl.LazyFrame
    is_text: bool = False
    """Whether every cell is text, so that its type can only be told from its spelling."""
    has_header: bool = True
    omits_nulls: bool = False
    """Whether a column may be absent merely because it is empty."""
    partitions: tuple[str, ...] = ()
    """The columns that come from folders' names."""


def scan_file(path: Path, layout: Layout, cleanup: ExitStack) -> Scan | None:
    """None for a file with nothing in it."""
    path = files.unzipped(path, cleanup).absolute()
    start = files.head(path, 8)
    if start.startswith(b"PAR1"):
        return Scan(pl.scan_parquet(path, glob=False, hive_partitioning=False))
    if start.startswith(_WORKBOOKS):
        text = workbooks.as_text(path, layout)
        return _scan_delimited(files.spooled([text.encode()], cleanup), layout, cleanup)
    if start.startswith(b"\x93NUMPY"):
        raise TableError("is a NumPy array, without ids; save it as a table, beside the ids")
    if start.startswith(_OTHER_ARCHIVES):
        raise TableError("is compressed with something other than one gzip; unpack it first")
    path = files.as_utf8(path, layout.encoding, cleanup)
    start = files.head(path, _SAMPLE_BYTES)
    if _JSON_IDS.fullmatch(start):
        return _scan_json_ids(path)
    if opening := _JSON_START.match(start):
        return _scan_json(path, cleanup, has_mark=bool(opening[1]), is_array=bool(opening[2]))
    return _scan_delimited(path, layout, cleanup)


def _scan_delimited(path: Path, layout: Layout, cleanup: ExitStack) -> Scan | None:
    lines, line_end = _first_lines(path)
    dialect = sniff(lines, layout)
    if not dialect.data and dialect.header is None:
        return None
    width = max([len(dialect.header or ()), *(len(row.cells) for row in dialect.data)])
    names = _distinct_names([*(dialect.header or ()), *[""] * width][:width])
    schema = dict.fromkeys(names, pl.String)
    if not dialect.data:
        return Scan(pl.LazyFrame(schema=schema), is_text=True)
    separator = dialect.separator
    if separator in ("::", SPACES):
        pattern = re.compile(b"::" if separator == "::" else rb"(?<=\S) +(?=\S)")
        blocks = (pattern.sub(UNIT_SEPARATOR.encode(), b) for b in files.whole_lines(path))
        path, separator = files.spooled(blocks, cleanup), UNIT_SEPARATOR
    frame = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        skip_lines=dialect.data[0].line,
        schema=schema | {_OVERFLOW: pl.String},
        eol_char=line_end,
        quote_char=_quote_mark(lines[dialect.data[0].line :], dialect.separator),
        missing_columns="insert",
        glob=False,
    )
    # Polars does not count a row's fields unless it reads them all.
    frame = frame.filter(none_of(pl.col(_OVERFLOW), _TOO_MANY_FIELDS)).drop(_OVERFLOW)
    return Scan(frame, is_text=True, has_header=dialect.header is not None)


def _quote_mark(lines: list[str], separator: str) -> str | None:
    """None where quotes only stand inside fields, as in ``12" vinyl``, and so are plain text."""
    text = "\n".join(lines)
    opens_a_field = re.search(rf'(?m)(^|{re.escape(separator)}) *"', text)
    return None if '"' in text and not opens_a_field else '"'


def _first_lines(path: Path) -> tuple[list[str], str]:
    sample = files.head(path, _SAMPLE_BYTES)
    is_whole = len(sample) < _SAMPLE_BYTES
    if not is_whole and sample.count(b"\n") < 10:
        sample = files.head(path, 2 * files.LONGEST_LINE)
        is_whole = len(sample) < 2 * files.LONGEST_LINE
    text = codecs.getincrementaldecoder("utf-8-sig")().decode(sample, is_whole)
    if "\0" in text:
        raise TableError(NOT_UTF8)
    line_end = "\r" if "\r" in text and "\n" not in text else "\n"
    lines = text.split(line_end)
    files.check_line_length(max(map(len, lines)))
    return (lines if is_whole else lines[:-1])[:_SAMPLE_LINES], line_end


def _distinct_names(header: list[str]) -> list[str]:
    """Unnamed columns get their place as a name; so do repeats, which then count as rivals."""
    names: dict[str, None] = {}
    for place, name in enumerate(header, 1):
        name = name or f"column_{place}"
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


def _scan_json(path: Path, cleanup: ExitStack, *, has_mark: bool, is_array: bool) -> Scan:
    if has_mark:
        path = files.as_utf8(path, "utf-8-sig", cleanup)
    _check_nesting(path)
    source = cleanup.enter_context(path.open("rb"))
    try:
        if is_array:
            return Scan(pl.read_json(source, infer_schema_length=None).lazy(), omits_nulls=True)
        schema = pl.scan_ndjson(source, infer_schema_length=None).collect_schema()
    except pl.exceptions.PolarsError as error:
        if "utf8" in str(error).lower().replace("-", ""):
            raise TableError(NOT_UTF8) from error
        raise TableError(
            "is not valid JSON Lines; write one whole object a line, without NaN or comments"
        ) from error
    return Scan(pl.scan_ndjson(source, schema=schema), omits_nulls=True)


def _scan_json_ids(path: Path) -> Scan:
    _check_nesting(path)
    try:
        ids = json.loads(path.read_bytes(), parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise TableError(f"is not a JSON list ({error}); write one id a line") from None
    frame = pl.Series("column_1", ids, pl.String, strict=False).to_frame()
    return Scan(frame.lazy(), is_text=True, has_header=False)


def _check_nesting(path: Path) -> None:
    """The JSON parser recurses, so depth is measured before it runs."""
    steps = np.zeros(256, np.int8)
    steps[list(b"[{")], steps[list(b"]}")] = 1, -1
    depth = 0
    for block in files.whole_lines(path):
        unescaped = block.replace(b"\\\\", b"").replace(b'\\"', b"")
        marks = unescaped.translate(None, _ALL_BUT_STRUCTURE).replace(b'""', b"")
        depths = depth + steps[np.frombuffer(_JSON_STRING.sub(b"", marks), np.uint8)].cumsum()
        if depths.max(initial=0) > DEEPEST_NESTING:
            raise TableError(f"is nested over {DEEPEST_NESTING} deep; export a flatter table")
        depth = max(0, int(depths[-1])) if len(depths) else depth


def scan_parts(root: Path, parts: list[Path], layout: Layout, cleanup: ExitStack) -> Scan:
    scans = {
        part: _with_partitions(scan, files.partition_values(part, root))
        for part in parts
        if (scan := scan_file(part, layout, cleanup)) is not None
    }
    if not scans:
        raise TableError("is empty; export it again")
    (first_part, first), *others = scans.items()
    expected = first.frame.collect_schema().names()
    for part, scan in others:
        found = scan.frame.collect_schema().names()
        if set(found) != set(expected) and not (scan.omits_nulls and first.omits_nulls):
            raise TableError(
                f"{part.name} has columns {listed(found)} but {first_part.name} has "
                f"{listed(expected)}; give a glob that matches the parts of one table"
            )
    if not others:
        return first
    frame = pl.concat([scan.frame for scan in scans.values()], how="diagonal_relaxed")
    return replace(first, frame=frame)


def _with_partitions(scan: Scan, values: dict[str, str]) -> Scan:
    stored = scan.frame.collect_schema()
    columns = {
        name: pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value), pl.String)
        for name, value in values.items()
        if name not in stored
    }
    return (
        replace(scan, frame=scan.frame.with_columns(**columns), partitions=(*columns,))
        if columns
        else scan
    )
