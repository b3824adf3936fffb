"""The random holdout that an owner needs before training."""

import hashlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.api.ledger import Ledger
from recaudit.api.options import Options, PathName, require_whole
from recaudit.data import Codes, Vocabulary
from recaudit.errors import InputError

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
        return self._members.collect()

    @cached_property
    def auxiliary(self) -> pl.DataFrame:
        return self._auxiliary.collect()


def split(
    data: tables.Table, *, out: PathName | None = None, holdout: int = 5_000, **options: Any
) -> Split:
    """Hold out random non-members (at most a fifth of the users) and as many auxiliary users."""
    settings = Options.of(options)
    require_whole("holdout", holdout)
    files = [] if out is None else [Path(out, f"{name}.parquet").expanduser() for name in _PARTS]
    tables.check_outputs(files, [data])
    tables.check_same_set(files)
    replaces = any(file.exists() for file in files)
    with tables.open_rows(data, replace(settings.layout, fingerprint=False)) as rows:
        queries = _draw(rows, holdout, settings.seed)
        if out is None:
            parts = Split(*(frame.lazy() for frame in pl.collect_all(queries)))
        else:
            tables.write_files(dict(zip(files, queries, strict=True)))
            parts = Split(*map(_held_open, files))
    for line in Ledger(settings.layout, {"interactions": rows.source}).lines():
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
