"""The files of one table, joined into one lazy frame."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from recaudit.tables import files
from recaudit.tables.columns import listed
from recaudit.tables.formats import Scan, scan_file
from recaudit.tables.layout import Layout, TableError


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
