"""The random holdout that an owner needs before training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.api.ledger import Ledger
from recaudit.api.options import Options, PathName
from recaudit.errors import InputError

_MOST_HELD_OUT = 5
"""One user in this many."""


@dataclass(frozen=True, eq=False)
class Split:
    train: pl.DataFrame
    """The members' rows, with all their columns: train on these."""
    histories: pl.DataFrame
    """The members' and the non-members' rows."""
    members: pl.DataFrame
    auxiliary: pl.DataFrame


def split(
    data: tables.Table, *, out: PathName | None = None, holdout: int = 5_000, **options: Any
) -> Split:
    """Hold out random non-members (at most a fifth of the users) and as many auxiliary users."""
    settings = Options.of(options)
    if holdout < 1:
        raise InputError(f"--holdout is {holdout}. Give at least 1.")
    ledger = Ledger(settings.layout)
    rows = ledger.read("interactions", tables.read_rows, data)
    held_out = min(holdout, len(rows.users) // _MOST_HELD_OUT)
    if not held_out:
        raise InputError(
            f"{ledger.name('interactions')} has only {len(rows.users)} user(s), too few to hold "
            "any out. Give the interactions of all your users."
        )
    place = np.random.default_rng(settings.seed).permutation(len(rows.users))
    is_auxiliary, is_member = place < held_out, place >= 2 * held_out
    labels = pl.DataFrame({"user_id": rows.users.ids(), "is_member": is_member})
    parts = Split(
        train=rows.frame.filter(is_member[rows.user_codes]),
        histories=rows.frame.filter(~is_auxiliary[rows.user_codes]),
        members=labels.filter(~is_auxiliary),
        auxiliary=rows.frame.filter(is_auxiliary[rows.user_codes]),
    )
    if out is not None:
        with tables.staged(out) as folder:
            for name, frame in vars(parts).items():
                tables.write_table(frame, folder / f"{name}.parquet")
    for line in ledger.lines():
        progress.say(line)
    return parts
