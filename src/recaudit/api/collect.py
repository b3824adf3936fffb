"""Ask a running recommender for its lists, and keep them as files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress
from recaudit.api.collected import COLD_START, LISTS, REPLIES, SAMPLED, Collection
from recaudit.api.groups import read_labels
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions, PathName
from recaudit.api.served import Served
from recaudit.data import Interactions
from recaudit.stats.sampling import sample_groups
from recaudit.tables import Layout, Table, check_outputs, spool_histories, write_files
from recaudit.targets import Gathered, TargetLike, as_target, gather, resumed, reused_replies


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
    out: PathName | None = None,
    members: Any = None,
    sample: int = 5000,
    queries: int = 50,
    top_n: int = 100,
    seed: int = 0,
    plugin: PathName | Sequence[PathName] = (),
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    encoding: str | None = None,
) -> Collected:
    """Write ``recommendations.parquet`` and ``cold-start.parquet`` into ``out``.

    From a server it also writes ``replies.parquet``, with digests of all else that was sent.

    Everyone is asked about or, given ``members``, at most ``sample`` users from each group.
    No probes are sent, so any budget of ``queries`` is kept.
    """
    options = AuditOptions.of(
        {"sample": sample, "queries": queries, "top_n": top_n, "seed": seed, "plugin": plugin}
    )
    if out is not None:
        outputs = [Path(out, name) for name in (LISTS, COLD_START, REPLIES)]
        check_outputs(outputs, [target, histories, members, *options.plugins])
    recommender = as_target(target)
    ledger = Ledger(Layout(user_column, item_column, time_column, encoding, fingerprint=False))
    everyone = ledger.read("histories", spool_histories, histories)
    asked = np.arange(len(everyone.users))
    if members is not None:
        is_member, labelled = read_labels(everyone.users, members, ledger)
        drawn = sample_groups(is_member[labelled], options.sample, options.seed)
        asked = asked[labelled][drawn]
    for line in ledger.lines():
        progress.say(line)

    users = Interactions.fetched(everyone, asked)

    def run() -> Collected:
        gathered = gather(recommender, users, n=options.asked_n, seed=options.seed)
        collected = _counted(gathered, len(everyone.users))
        if out is not None:
            fields = Served.gathered(gathered, options.seed).fields
            reused = reused_replies(recommender)
            record = Collection.of(
                options.seed, not recommender.takes_history, reused, fields is not None
            )
            _write(collected, fields, record, Path(out))
        return collected

    return resumed(run, recommender, out, keep_after_outages=True)


def _write(
    collected: Collected, fields: pl.DataFrame | None, record: Collection, out: Path
) -> None:
    metadata = record.metadata() | ({SAMPLED: "true"} if collected.not_asked else {})
    files = {out / LISTS: collected.recommendations, out / COLD_START: collected.cold_start}
    write_files(files if fields is None else files | {out / REPLIES: fields}, metadata)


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
