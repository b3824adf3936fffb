"""Train a built-in recommender on a data set, serve it, and audit it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit import tables
from recaudit.api.audit import Outputs
from recaudit.api.reading import Reader
from recaudit.data import Codes, Interactions, Recommendations
from recaudit.defences.naming import UNDEFENDED, defended
from recaudit.engine import run
from recaudit.engine.access import Record
from recaudit.engine.options import (
    Names,
    Options,
    PathName,
    Plugins,
    require_whole,
)
from recaudit.errors import InputError
from recaudit.experiments.datasets import read_filtered
from recaudit.experiments.protocol import Cohort, Thirds, paper_design, paper_hold_out, split_users
from recaudit.experiments.shop import synthetic_shop
from recaudit.recommenders.quality import beside_popular
from recaudit.recommenders.ranking import recommend
from recaudit.report.content import Quality
from recaudit.report.model import Report
from recaudit.serving.design import Design
from recaudit.serving.guarantee import Claim
from recaudit.serving.policies import parse_policy
from recaudit.serving.service import Service

_FILES = [
    f"{name}.parquet"
    for name in ("histories", "members", "auxiliary", "recommendations", "cold-start")
]


def demo(
    out: PathName | None = None,
    seed: int = Options.seed,
    *,
    markdown: PathName | None = None,
    user_scores: PathName | None = None,
    label: str | None = None,
    fpr: float = Options.fpr,
    max_tpr: float = Options.max_tpr,
    prior: float = Options.prior,
    attacks: Names | None = None,
    shadow_model: str = Options.shadow_model,
    top_n: int | None = None,
    dimensions: int = Options.dimensions,
    plugin: Plugins = (),
) -> Report:
    """Audit a synthetic shop whose recommender shows popular items to newcomers, offline.

    Args:
        out: The folder for the report and the audited tables.
        seed: One seed gives one result.
        markdown: A file for a short summary.
        user_scores: A CSV or Parquet file for each user's scores. It holds user ids.
        label: The system's name in the report.
        fpr: The share of non-members that an attack may flag wrongly.
        max_tpr: The largest share of members that may then be identified.
        prior: The share of members among the people whom an attacker tests.
        attacks: The only attacks to run. An audit that leaves some out cannot pass.
        shadow_model: The model that ``st-mia`` and ``dl-mia`` train.
        top_n: The length to cut lists to. Without it, a target is asked for 100.
        dimensions: The size of fitted item vectors.
        plugin: Python files that register attacks, models or defences.

    Returns:
        The report, whose verdict is ``fail``.
    """
    arguments: dict[str, Any] = locals() | {"label": label or "Demo shop (synthetic data)"}
    return simulate(synthetic_shop(seed=Options.of({"seed": seed}).seed), **arguments)


def simulate(
    data: tables.Table,
    *,
    model: str = "icf",
    newcomers: str | None = None,
    defence: str = UNDEFENDED,
    paper: bool = False,
    min_interactions: int = 5,
    min_user_interactions: int | None = None,
    erased: Any = None,
    attributes: tables.Table | None = None,
    friends: tables.Table | None = None,
    out: PathName | None = None,
    markdown: PathName | None = None,
    user_scores: PathName | None = None,
    label: str | None = None,
    fpr: float = Options.fpr,
    max_tpr: float = Options.max_tpr,
    prior: float = Options.prior,
    attacks: Names | None = None,
    shadow_model: str = Options.shadow_model,
    queries: int = Options.queries,
    device: str = Options.device,
    seed: int = Options.seed,
    top_n: int | None = None,
    dimensions: int = Options.dimensions,
    plugin: Plugins = (),
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    encoding: str | None = None,
) -> Report:
    """Filter and split ``data`` as the paper does, train a model on the members, and audit it.

    Args:
        data: The interactions of all your users.
        model: A built-in model, or one from a plug-in.
        newcomers: How strangers are served: by popular items, unless the defence changes that.
        defence: A defence to apply, such as ``support:10+bounded``. The attacker knows it.
        paper: Whether to train and serve exactly as in the paper.
        min_interactions: Users and items with fewer rows are dropped.
        min_user_interactions: A limit of its own for users.
        erased: Users who are trained on and then lose their accounts, while the model stays.
        attributes: Users' attributes, for subgroups and side information.
        friends: Users' friends, for side information.
        out: The folder for the report and the audited tables.
        markdown: A file for a short summary.
        user_scores: A CSV or Parquet file for each user's scores. It holds user ids.
        label: The system's name in the report.
        fpr: The share of non-members that an attack may flag wrongly.
        max_tpr: The largest share of members that may then be identified.
        prior: The share of members among the people whom an attacker tests.
        attacks: The only attacks to run. An audit that leaves some out cannot pass.
        shadow_model: The model that ``st-mia`` and ``dl-mia`` train.
        queries: The probes for each user.
        device: Where neural models run: auto, cpu or cuda.
        seed: One seed gives one result.
        top_n: The length to cut lists to. Without it, a target is asked for 100.
        dimensions: The size of fitted item vectors.
        plugin: Python files that register attacks, models or defences.
        user_column: The column of user ids, if its name is unusual.
        item_column: The column of item ids.
        time_column: The column of times.
        encoding: The encoding of text files that are not UTF-8.

    Returns:
        The report, with the model's quality.
    """
    options = Options.of(locals())
    # An unknown model, device, defence or policy is refused before any reading.
    plain = paper_design(model, options.device) if paper else Design(model, device=options.device)
    design = defended(plain, defence)
    require_whole("min_interactions", min_interactions)
    policy, _ = parse_policy(newcomers or "popular")
    if {"attributes": attributes, "friends": friends}.get(policy, "") is None:
        raise InputError(f"--newcomers {policy} needs each user's {policy}. Give --{policy} FILE.")
    outputs = Outputs(out, markdown, user_scores)
    outputs.check([data, attributes, friends, erased, *options.plugins], _FILES)
    if out is not None:
        tables.check_same_set([Path(out, name) for name in _FILES])

    reader = Reader(options.layout)
    rows, users = read_filtered(reader, data, min_interactions, min_user_interactions)
    name = reader.record.sources["data"].name
    design.check_order(rows, name)
    gone = np.empty(0, np.int64) if erased is None else _erased_among(reader, erased, rows, users)
    amount = paper_hold_out(model) if paper else None
    # Without times, as in the tables that are written.
    thirds = split_users(
        replace(users, times=None), seed=options.seed, amount=amount, trained_on=gone
    )
    cohort, forgotten = thirds.target, users.users.subset(gone)
    reader.record += Record(
        {
            "shadow users, not used": len(thirds.shadow.is_member),
            "audited users' items held out to measure quality": len(cohort.held_out.items),
        }
    )
    access = reader.access(rows, attributes=attributes, friends=friends)

    design = replace(design, newcomers=newcomers or design.newcomers, attributes=access.attributes)
    members = cohort.members
    service = design.serve(design.fit(members, options.seed), members, options.seed, forgotten)
    recipe = None if defence == UNDEFENDED else design
    report, scores, found = run.audit(
        cohort.challenge(forgotten.codes(cohort.histories.users.labels) >= 0),
        replace(access, target=service, auxiliary=thirds.auxiliary, recipe=recipe),
        replace(options, sample=len(cohort.is_member), label=label or f"{model} on {name}"),
    )
    guarantee = service.claim.checked(report.epsilon.low if report.epsilon else None).guarantee
    settings = {
        "model": model,
        **{f"model.{setting}": value for setting, value in design.all_settings.items()},
        "newcomers": design.newcomers or "one-path",
        **({} if service.claim == Claim() else {"epsilon": guarantee and guarantee.epsilon}),
        "min_interactions": int(min_interactions),
        "min_user_interactions": int(min_user_interactions or min_interactions),
        **report.settings,
        "paper": paper,
        "defence": defence,
    }
    quality = _quality(service, cohort, one_path=design.newcomers is None)
    report = report.model_copy(update={"quality": quality, "settings": settings})
    outputs.write(report, scores, None if out is None else _tables(thirds, found))
    return report


def _erased_among(reader: Reader, erased: Any, rows: Interactions, filtered: Interactions) -> Codes:
    listed = reader.read("erased", tables.read_user_ids, erased)
    reader.match_users("erased", listed, rows)
    codes = filtered.users.codes(listed.labels)
    if (codes < 0).all():
        name = reader.record.name("erased")
        raise InputError(f"The filter drops every user in {name}. Lower --min-interactions.")
    absent = {"erased users who are absent or filtered out, not audited": np.sum(codes < 0)}
    reader.record += Record(absent)
    return codes[codes >= 0]


def _quality(service: Service, cohort: Cohort, *, one_path: bool) -> Quality:
    training, model = service.members.lists, service.model
    held_out = cohort.held_out.take(np.flatnonzero(cohort.is_member))
    accounts, allowed = None if one_path else np.arange(len(training)), training.item_counts() > 0
    with_seen = recommend(model, training, accounts, 10, keep_seen=True, allowed=allowed)
    if one_path:
        unseen = service.lists(training, 10)
    else:
        unseen = recommend(model, training, accounts, 10, allowed=allowed)
    figures = beside_popular(unseen, training, held_out) | beside_popular(with_seen, training, None)
    return Quality(**figures)


def _tables(thirds: Thirds, found: Recommendations) -> dict[str, pl.DataFrame]:
    assert isinstance(found.lists, Interactions) and found.cold_start is not None
    audited = thirds.target.histories
    frames = (
        audited.history_frame(),
        pl.DataFrame({"user_id": audited.users.ids(), "is_member": thirds.target.is_member}),
        thirds.auxiliary.history_frame(),
        found.lists.list_frame(),
        found.cold_start.list_frame(),
    )
    return dict(zip(_FILES, frames, strict=True))
