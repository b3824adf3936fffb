"""The random holdout that an owner needs before training."""

import hashlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.data import Codes, Vocabulary
from recaudit.engine.access import Record
from recaudit.engine.options import (
    Options,
    PathName,
    Plugins,
    require_whole,
)
from recaudit.errors import InputError
from recaudit.tables.files import expanded

_PARTS = "train", "histories", "members", "auxiliary"
_MOST_HELD_OUT = 5
"""One user in this many."""
_USERS_TO_PASS = 1_500


class Split:
    """Four Polars frames. One that was written to a file is read when it is first used."""

    def __init__(self, *parts: pl.LazyFrame) -> None:
        self._train, self._histories, self._members, self._auxiliary = parts

    @cached_property
    def train(self) -> pl.DataFrame:
        """The members' rows, with all their columns: train on these."""
        return self._train.collect()

    @cached_property
    def histories(self) -> pl.DataFrame:
        """The members' and the non-members' rows."""
        return self._histories.collect()

    @cached_property
    def members(self) -> pl.DataFrame:
        """``user_id`` and ``is_member``."""
        return self._members.collect()

    @cached_property
    def auxiliary(self) -> pl.DataFrame:
        """The auxiliary users' rows."""
        return self._auxiliary.collect()


def split(
    data: tables.Table,
    *,
    out: PathName | None = None,
    holdout: int = 5_000,
    seed: int = Options.seed,
    top_n: int | None = None,
    dimensions: int = Options.dimensions,
    plugin: Plugins = (),
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    encoding: str | None = None,
) -> Split:
    """Hold out random non-members, and as many auxiliary users, before training.

    Args:
        data: The interactions of all your users.
        out: The folder for the four Parquet files.
        holdout: The non-members to hold out, but at most a fifth of the users.
        seed: One seed gives one result.
        top_n: It has no effect here.
        dimensions: It has no effect here.
        plugin: Python files that register attacks, models or defences.
        user_column: The column of user ids, if its name is unusual.
        item_column: The column of item ids.
        time_column: The column of times.
        encoding: The encoding of text files that are not UTF-8.

    Returns:
        The frames ``train``, ``histories``, ``members`` and ``auxiliary``.
    """
    options = Options.of(locals())
    require_whole("holdout", holdout)
    files = [] if out is None else [expanded(Path(out, f"{name}.parquet")) for name in _PARTS]
    tables.check_outputs(files, [data])
    tables.check_same_set(files)
    replaces = any(file.exists() for file in files)
    with tables.open_rows(data, replace(options.layout, fingerprint=False)) as rows:
        queries = _draw(rows, holdout, options.seed)
        if out is None:
            parts = Split(*(frame.lazy() for frame in pl.collect_all(queries)))
        else:
            tables.write_files(dict(zip(files, queries, strict=True)))
            parts = Split(*map(_held_open, files))
    for line in Record(sources={"interactions": rows.source}).lines():
        progress.say(line)
    if replaces:
        progress.say(f"Replaced the split in {out}. Train again before auditing with it.")
    return parts


def _draw(rows: tables.Rows, holdout: int, seed: int) -> list[pl.LazyFrame]:
    held_out = min(holdout, len(rows.users) // _MOST_HELD_OUT)
    if not held_out:
        raise InputError(
            f"{rows.source.name} has only {len(rows.users)} user(s), too few to hold any out. "
            "Give the interactions of all your users."
        )
    if held_out < holdout:
        progress.say(
            f"Holding out {held_out:,} non-members and not {holdout:,}, because at most a fifth "
            f"of the {len(rows.users):,} users are held out."
        )
    if held_out < _USERS_TO_PASS:
        progress.say(
            f"With {held_out:,} non-members an audit can show a leak, but can hardly pass: at the "
            f"default limits that takes about {_USERS_TO_PASS:,}. Give more users or a larger "
            "--holdout, or audit with a higher --fpr and --max-tpr."
        )
    place = _places(rows.users, seed)
    is_auxiliary, is_member = place < held_out, place >= 2 * held_out
    labels = pl.DataFrame({"user_id": rows.users.ids(), "is_member": is_member})
    train, histories, auxiliary = map(rows.of_users, (is_member, ~is_auxiliary, is_auxiliary))
    return [train, histories, labels.filter(~is_auxiliary).lazy(), auxiliary]


def _held_open(path: Path) -> pl.LazyFrame:
    """A scan that still reads this content after the file is replaced or removed."""
    with path.open("rb") as file:
        return pl.scan_parquet(file)


def _places(users: Vocabulary, seed: int) -> Codes:
    """An order by hash, which users who come or go do not disturb.

    With a permutation, one more user would redraw the groups, and the new labels would hide the
    leak of a model trained on the old ones.
    """
    hashes = b"".join(
        hashlib.blake2b(f"{seed} {label}".encode(), digest_size=8).digest()
        for label in users.labels
    )
    return np.argsort(np.argsort(np.frombuffer(hashes, "<u8"), kind="stable"))
