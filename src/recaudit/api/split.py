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
    files = [] if out is None else [Path(out, f"{name}.parquet") for name in _PARTS]
    tables.check_inputs_kept([data], files)
    replaces = any(file.exists() for file in files)
    with tables.open_rows(data, replace(settings.layout, fingerprint=False)) as rows:
        queries = _draw(rows, holdout, settings.seed)
        if out is None:
            parts = Split(*(frame.lazy() for frame in pl.collect_all(queries.values())))
        else:
            parts = Split(*tables.write_queries(queries, out))
    for line in Ledger(settings.layout, {"interactions": rows.source}).lines():
        progress.say(line)
    if replaces:
        progress.say(f"Replaced the split in {out}. Train again before auditing with it.")
    return parts


def _draw(rows: tables.Rows, holdout: int, seed: int) -> dict[str, pl.LazyFrame]:
    held_out = min(holdout, len(rows.users) // _MOST_HELD_OUT)
    if not held_out:
        raise InputError(
            f"{rows.source.name} has only {len(rows.users)} user(s), too few to hold any out. "
            "Give the interactions of all your users."
        )
    place = _places(rows.users, seed)
    is_auxiliary, is_member = place < held_out, place >= 2 * held_out
    labels = pl.DataFrame({"user_id": rows.users.ids(), "is_member": is_member})
    train, histories, auxiliary = map(rows.of_users, (is_member, ~is_auxiliary, is_auxiliary))
    parts = train, histories, labels.filter(~is_auxiliary).lazy(), auxiliary
    return dict(zip(_PARTS, parts, strict=True))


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
