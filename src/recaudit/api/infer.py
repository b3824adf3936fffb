"""The shadow-free attack without labels."""

from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.api.background import read_background
from recaudit.api.case import Case, build_case
from recaudit.api.ledger import Ledger
from recaudit.api.options import Options, PathName
from recaudit.api.served import Served, require_one_source
from recaudit.attacks.shadow_free import ShadowFree
from recaudit.attacks.suite import batches
from recaudit.data import Interactions
from recaudit.errors import InputError, NotApplicableError


def infer(
    *,
    histories: tables.Table,
    recommendations: tables.Table | None = None,
    cold_start: Any = None,
    target: Any = None,
    auxiliary: tables.Table | None = None,
    item_vectors: tables.Table | None = None,
    out: PathName | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Guess who the recommender was trained on, by the paper's rule.

    Returns ``user_id, alpha1, alpha2, score, is_member, reason``, one row a user, and writes them
    to ``out`` if given. ``options`` are the fields of ``recaudit.api.options.Options``.
    """
    settings = Options.of(options)
    require_one_source(recommendations, target)
    if out is not None:
        tables.check_writable(out)
    ledger = Ledger(settings.layout)
    users = ledger.read("histories", tables.read_histories, histories)
    if recommendations is None:
        from recaudit.targets import as_target, gather

        answers = gather(as_target(target), users, n=settings.asked_n, seed=settings.seed)
        served = Served.gathered(answers)
    else:
        served = Served.read(recommendations, users, ledger)
    served = served.with_cold_start(cold_start, users, ledger)
    background = read_background(
        users,
        users,
        served.all_lists,
        auxiliary=auxiliary,
        item_vectors=item_vectors,
        options=settings,
        ledger=ledger,
    )
    frame = _score(build_case(users, served, background, settings, ledger), users, served, ledger)
    if out is not None:
        tables.write_table(frame, out)
    for line in ledger.lines():
        progress.say(line)
    return frame


def _score(case: Case, users: Interactions, served: Served, ledger: Ledger) -> pl.DataFrame:
    try:
        attack = ShadowFree(case.knowledge)
    except NotApplicableError as reason:
        raise InputError(
            f"{ledger.name('cold-start')}: {reason} Give vectors or auxiliary data that cover the "
            "cold-start list, or use `audit`, whose other attacks need none."
        ) from None
    distances = np.empty((2, len(case.evidence)))
    with progress.task("Scoring", len(case.evidence)) as advance:
        for rows, batch in batches(case.evidence):
            distances[:, rows] = attack.distances(batch)
            advance(len(batch))
    alpha1, alpha2 = pl.col("alpha1"), pl.col("alpha2")
    reason = (
        pl.when(pl.Series(served.failed.codes(users.users.labels) >= 0))
        .then(pl.lit("the request failed"))
        .when(pl.Series(case.evidence.lists.lengths == 0))
        .then(pl.lit("no recommendations"))
        .when(alpha1.is_nan())
        .then(pl.lit("no recommended item has a vector"))
        .when(alpha2.is_nan())
        .then(pl.lit("no history item has a vector"))
    )
    everyone = users.users.union(served.lists.users)
    scored = (
        pl.DataFrame({"alpha1": distances[0], "alpha2": distances[1]})
        .with_columns(score=alpha1 - alpha2)
        .with_columns(is_member=pl.col("score") > attack.threshold, reason=reason)
        .with_columns(pl.when(pl.col("reason").is_null()).then(pl.exclude("reason")))
    )
    no_history = pl.DataFrame({"reason": ["no history"]})
    rows_of_everyone = users.users.codes(everyone.labels)
    frame = pl.concat([scored, no_history], how="diagonal")[rows_of_everyone]
    for why, number in frame["reason"].drop_nulls().value_counts().sort("reason").rows():
        ledger.count(f"users not scored ({why})", number)
    return frame.insert_column(0, everyone.ids().rename("user_id"))
