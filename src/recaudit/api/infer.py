"""The shadow-free attack without labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.api.background import read_background
from recaudit.api.case import Case, build_case
from recaudit.api.ledger import Ledger
from recaudit.api.options import Options, PathName
from recaudit.api.reading import read_histories, start_reading_vectors
from recaudit.api.served import Served, require_one_source
from recaudit.attacks.shadow_free import ShadowFree
from recaudit.data import Evidence, Floats, Interactions
from recaudit.errors import InputError, NotApplicableError
from recaudit.spark import SparkLists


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
) -> Any:
    """Guess who the recommender was trained on, by the paper's rule.

    Returns ``user_id, alpha1, alpha2, score, is_member, reason``, one row a user, and writes them
    to ``out`` if given. The frame is a Polars one, or a Spark one if the histories are.
    ``options`` are the fields of ``recaudit.api.options.Options``.
    """
    settings = Options.of(options)
    require_one_source(recommendations, target)
    tables.check_table_path(out)
    inputs = histories, recommendations, cold_start, target, auxiliary, item_vectors
    tables.check_outputs([out], [*inputs, *settings.plugins])
    # There is no report to hold fingerprints, and only a target cares for a history's order.
    ledger = Ledger(replace(settings.layout, fingerprint=False, time_order=recommendations is None))
    vectors = start_reading_vectors(item_vectors, ledger)
    users = read_histories("histories", histories, ledger)
    if recommendations is None:
        from recaudit.targets import as_target, gather

        everyone = Interactions.fetched(users, np.arange(len(users.users)))
        answers = gather(as_target(target), everyone, n=settings.asked_n, seed=settings.seed)
        served = Served.gathered(answers, settings.seed)
    else:
        served = Served.read(recommendations, users, ledger)
    served = served.with_cold_start(cold_start, users, ledger)
    background = read_background(
        users,
        users.users,
        served.all_lists,
        auxiliary=auxiliary,
        item_vectors=vectors,
        options=settings,
        ledger=ledger,
        only_vectors=True,
    )
    # The attack learns nothing from a sample, but an estimate of the cold-start list does.
    estimated = served.cold_start is None
    case = build_case(
        users, users.users, served, background, settings, ledger, with_sample=estimated
    )
    frame = _score(case, served, ledger)
    if out is not None:
        tables.write_files({Path(out): frame})
    for line in ledger.lines():
        progress.say(line)
    return users.as_frame(frame) if isinstance(users, SparkLists) else frame


def _score(case: Case, served: Served, ledger: Ledger) -> pl.DataFrame:
    try:
        attack = ShadowFree(case.knowledge)
    except NotApplicableError as cause:
        raise InputError(
            f"{ledger.name('cold-start')}: {cause} Give vectors or auxiliary data that cover the "
            "cold-start list, or use `audit`, whose other attacks need none."
        ) from None

    def measure(batch: Evidence) -> Floats:
        return np.column_stack([*attack.distances(batch), batch.lists.lengths])

    users, (first, second, lengths) = (
        case.population.users,
        case.population.map(measure, "Scoring").T,
    )
    alpha1, alpha2 = pl.col("alpha1"), pl.col("alpha2")
    reason = (
        pl.when(pl.Series(served.failed.codes(users.labels) >= 0))
        .then(pl.lit("the request failed"))
        .when(pl.Series(lengths == 0))
        .then(pl.lit("no recommendations"))
        .when(alpha1.is_nan())
        .then(pl.lit("no recommended item has a vector"))
        .when(alpha2.is_nan())
        .then(pl.lit("no history item has a vector"))
    )
    everyone = users.union(served.lists.users)
    scored = (
        pl.DataFrame({"alpha1": first, "alpha2": second})
        .with_columns(score=alpha1 - alpha2)
        .with_columns(is_member=pl.col("score") > attack.threshold, reason=reason)
        .with_columns(pl.when(pl.col("reason").is_null()).then(pl.exclude("reason")))
    )
    no_history = pl.DataFrame({"reason": ["no history"]})
    rows_of_everyone = users.codes(everyone.labels)
    frame = pl.concat([scored, no_history], how="diagonal")[rows_of_everyone]
    for why, number in frame["reason"].drop_nulls().value_counts().sort("reason").rows():
        ledger.count(f"users not scored ({why})", number)
    return frame.insert_column(0, everyone.ids().rename("user_id"))
