"""Ask a running recommender for its lists, and keep them as files."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.api.collected import COLD_START, LISTS, REPLIES, SAMPLED, Collection
from recaudit.api.reading import Reader
from recaudit.data import Interactions, Recommendations
from recaudit.engine.options import (
    Options,
    PathName,
    Plugins,
)
from recaudit.stats.sampling import sample_groups
from recaudit.targets import TargetLike, as_target
from recaudit.targets.gathering import gather


@dataclass(frozen=True, eq=False)
class Collected:
    """How many users were ``asked``, ``answered`` and ``refused``, and their lists."""

    asked: int
    answered: int
    refused: int
    failed: int
    """Users lost to an outage. Collecting from a server again asks only about them."""
    not_asked: int
    empty_accounts: int
    recommendations: pl.DataFrame = field(repr=False)
    """Each user's list."""
    cold_start: pl.DataFrame = field(repr=False)
    """The lists of the empty accounts."""


def collect(
    *,
    target: TargetLike,
    histories: tables.Table,
    out: PathName | None = None,
    members: Any = None,
    sample: int = Options.sample,
    queries: int = Options.queries,
    seed: int = Options.seed,
    top_n: int | None = None,
    dimensions: int = Options.dimensions,
    plugin: Plugins = (),
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    encoding: str | None = None,
) -> Collected:
    """Ask a running recommender for each user's list, and for the lists of empty accounts.

    Args:
        target: A function, an adapter, or the path of a target file.
        histories: What each user interacted with.
        out: The folder for the lists and, from a server, for digests of all else that it sent.
        members: Who was trained on. With it, only a sample of each group is asked about.
        sample: The most users of each group to ask a target about.
        queries: It has no effect here, since no probes are sent.
        seed: One seed gives one result.
        top_n: The length to cut lists to. Without it, a target is asked for 100.
        dimensions: It has no effect here.
        plugin: Python files that register attacks, models or defences.
        user_column: The column of user ids, if its name is unusual.
        item_column: The column of item ids.
        time_column: The column of times.
        encoding: The encoding of text files that are not UTF-8.

    Returns:
        The counts of each outcome, and the lists as Polars frames.
    """
    options = Options.of(locals())
    if out is not None:
        outputs = [Path(out, name) for name in (LISTS, COLD_START, REPLIES)]
        tables.check_outputs(outputs, [target, histories, members, *options.plugins])
    recommender = as_target(target)
    reader = Reader(replace(options.layout, fingerprint=False))
    everyone = reader.histories(histories)
    asked = np.arange(len(everyone.users))
    if members is not None:
        is_member, labelled = reader.labels(everyone, members)
        asked = asked[labelled][sample_groups(is_member[labelled], options.sample, options.seed)]
    for line in reader.record.lines():
        progress.say(line)
    users = Interactions.fetched(everyone, asked)

    def written() -> Collected:
        found = gather(recommender, users, n=options.asked_n, seed=options.seed)
        collected = _counted(found, len(everyone.users))
        if out is not None:
            files = {LISTS: collected.recommendations, COLD_START: collected.cold_start}
            files |= {} if found.fields is None else {REPLIES: found.fields}
            record = Collection.of(recommender, options.seed, found.fields is not None)
            metadata = record.metadata() | ({SAMPLED: "true"} if collected.not_asked else {})
            tables.write_files({Path(out, name): part for name, part in files.items()}, metadata)
        return collected

    return recommender.resuming(written, out, retry_lost=True)


def _counted(found: Recommendations, users: int) -> Collected:
    lists, failed = found.lists, len(found.failed)
    assert isinstance(lists, Interactions) and found.cold_start is not None
    answered = int(np.count_nonzero(lists.lists.lengths))
    is_lost = pl.col("user_id").is_in(found.failed.ids().implode())
    return Collected(
        asked=len(lists.users),
        answered=answered,
        refused=len(lists.users) - answered - failed,
        failed=failed,
        not_asked=users - len(lists.users),
        empty_accounts=len(found.cold_start.users),
        recommendations=lists.list_frame().with_columns(request_failed=is_lost),
        cold_start=found.cold_start.list_frame(),
    )
