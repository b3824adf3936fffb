"""Ask a running recommender for its lists, and keep them as files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from recaudit.api.sampling import sample_groups
from recaudit.data import Codes, Interactions
from recaudit.errors import InputError
from recaudit.registry import load_plugins
from recaudit.tables import Layout, Table, check_writable, read_histories, read_members, staged
from recaudit.targets import Gathered, TargetLike, as_target, gather, resumable

SAMPLED = "recaudit.sampled"
"""The key in a Parquet file's metadata that says that not every user was asked about."""
_LISTS = "recommendations.parquet"


@dataclass(frozen=True, eq=False)
class Collected:
    asked: int
    answered: int
    refused: int
    failed: int
    """Users lost to an outage. Collecting from a server again asks only about them."""
    not_asked: int
    empty_accounts: int
    recommendations: pl.DataFrame = field(repr=False)
    cold_start: pl.DataFrame = field(repr=False)


def collect(
    *,
    target: TargetLike,
    histories: Table,
    out: str | PathLike[str] | None = None,
    members: Table | None = None,
    sample: int = 5000,
    top_n: int = 100,
    seed: int = 0,
    plugin: Iterable[str | PathLike[str]] = (),
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    encoding: str | None = None,
) -> Collected:
    """Write ``recommendations.parquet`` and ``cold-start.parquet`` into ``out``.

    Everyone is asked about or, given ``members``, at most ``sample`` users from each group.
    """
    for option, value, least in ("sample", sample, 1), ("top-n", top_n, 1), ("seed", seed, 0):
        if value < least:
            raise InputError(f"--{option} is {value}. Make it {least} or more.")
    if out is not None:
        check_writable(Path(out) / _LISTS)
    load_plugins(plugin)
    recommender = as_target(target)
    layout = Layout(user_column, item_column, time_column, encoding)
    everyone, _ = read_histories(histories, layout)
    asked: Interactions = everyone
    if members is not None:
        asked = everyone.take(_sampled(everyone, members, layout, sample, seed))

    with resumable(recommender, out, keep_after_outages=True):
        gathered = gather(recommender, asked, n=top_n, seed=seed)
        collected = _counted(gathered, len(everyone.users))
        if out is not None:
            _write(collected, out)
    return collected


def _write(collected: Collected, out: str | PathLike[str]) -> None:
    metadata = {SAMPLED: "true"} if collected.not_asked else None
    with staged(out) as folder:
        collected.recommendations.write_parquet(folder / _LISTS, metadata=metadata)
        collected.cold_start.write_parquet(folder / "cold-start.parquet")


def _sampled(everyone: Interactions, members: Table, layout: Layout, size: int, seed: int) -> Codes:
    membership, source = read_members(members, layout)
    places = membership.users.codes(everyone.users.labels)
    if (places < 0).all():
        raise InputError(f"{source.name}: none of these users has a history. Check the ids.")
    if membership.is_member is None:
        return sample_groups(places >= 0, size, seed)
    labelled = np.flatnonzero(places >= 0)
    return labelled[sample_groups(membership.is_member[places[labelled]], size, seed)]


def _counted(gathered: Gathered, users: int) -> Collected:
    lists, failed = gathered.lists, int(gathered.failed.sum())
    answered = int(np.count_nonzero(lists.lists.lengths))
    lost = lists.users.ids(np.flatnonzero(gathered.failed)).implode()
    return Collected(
        asked=len(lists.users),
        answered=answered,
        refused=len(lists.users) - answered - failed,
        failed=failed,
        not_asked=users - len(lists.users),
        empty_accounts=len(gathered.cold_start.users),
        recommendations=lists.list_frame().with_columns(
            request_failed=pl.col("user_id").is_in(lost)
        ),
        cold_start=gathered.cold_start.list_frame(),
    )
