"""The random holdout that an owner needs before training."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.api.ledger import Ledger
from recaudit.api.options import Options, PathName
from recaudit.errors import InputError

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
    if holdout < 1:
        raise InputError(f"--holdout is {holdout}. Give at least 1.")
    with tables.open_rows(data, replace(settings.layout, fingerprint=False)) as rows:
        queries = _draw(rows, holdout, settings.seed)
        if out is None:
            parts = Split(*(frame.lazy() for frame in pl.collect_all(queries.values())))
        else:
            parts = Split(*tables.write_queries(queries, out))
    for line in Ledger(settings.layout, {"interactions": rows.source}).lines():
        progress.say(line)
    return parts


def _draw(rows: tables.Rows, holdout: int, seed: int) -> dict[str, pl.LazyFrame]:
    held_out = min(holdout, len(rows.users) // _MOST_HELD_OUT)
    if not held_out:
        raise InputError(
            f"{rows.source.name} has only {len(rows.users)} user(s), too few to hold any out. "
            "Give the interactions of all your users."
        )
    place = np.random.default_rng(seed).permutation(len(rows.users))
    is_auxiliary, is_member = place < held_out, place >= 2 * held_out
    labels = pl.DataFrame({"user_id": rows.users.ids(), "is_member": is_member})
    return {
        "train": rows.of_users(is_member),
        "histories": rows.of_users(~is_auxiliary),
        "members": labels.filter(~is_auxiliary).lazy(),
        "auxiliary": rows.of_users(is_auxiliary),
    }
