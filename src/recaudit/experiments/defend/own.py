"""A contest between an owner's own variants, as running targets or as exported lists."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from recaudit import tables, targets
from recaudit.api.groups import Cohort, assign_groups
from recaudit.api.id_checks import Ids, items_of, require_match
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.served import Served
from recaudit.api.training_data import confirms_labels
from recaudit.data import Interactions
from recaudit.defences.naming import UNDEFENDED
from recaudit.errors import InputError
from recaudit.experiments.defend.candidates import Candidate, Exported, Running
from recaudit.experiments.defend.contest import Contest
from recaudit.experiments.defend.panels import Panels
from recaudit.experiments.protocol import Group

_FEWEST_IN_A_GROUP = 20


def contest_of_variants(
    histories: tables.Table,
    variants: Mapping[str, Any],
    *,
    members: Any,
    test: tables.Table,
    auxiliary: tables.Table | None,
    training_data: tables.Table | None,
    options: AuditOptions,
    ledger: Ledger,
) -> Contest:
    users = ledger.read("histories", tables.read_histories, histories)
    cohort = assign_groups(users, members, None, options, ledger)
    if training_data is not None and not confirms_labels(training_data, users, cohort, ledger):
        raise InputError(f"{ledger.caveats[-1].message} {ledger.caveats[-1].fix}")
    if auxiliary is not None:
        ledger.sources["auxiliary"] = tables.read_histories(
            auxiliary, options.layout, strict=False
        )[1]
    wanted, ledger.sources["test"] = tables.read_histories(test, options.layout, strict=False)
    own, tested = ledger.name("histories"), ledger.name("test")
    require_match("user", Ids(tested, wanted.users), Ids(own, users.users))
    require_match("item", items_of(tested, wanted), items_of(own, users))

    candidates = {name: _candidate(name, v, users, options, ledger) for name, v in variants.items()}
    exports = {name: c.export for name, c in candidates.items() if isinstance(c, Exported)}
    for export in exports.values():
        if export.sampled:
            asked = export.lists.users.codes(users.users.labels.gather(cohort.users)) >= 0
            ledger.count("users outside a collected sample, not compared", np.sum(~asked))
            cohort = cohort.take(np.flatnonzero(asked))
    if min(cohort.is_member.sum(), (~cohort.is_member).sum()) < _FEWEST_IN_A_GROUP:
        raise InputError(
            f"{own} leaves under {_FEWEST_IN_A_GROUP} members or non-members to compare on. Hold "
            "more users out with `recaudit split`, and collect every export with one --seed."
        )
    known = users.take(cohort.users)
    for name, export in exports.items():
        _require_rows(name, export, known, cohort, options)
    items = known.items.union(wanted.items)
    known = replace(known, items=items, lists=known.aligned(known.users, items))
    everyone = Group(known, wanted.aligned(known.users, items), cohort.is_member)
    ledger.count("users without a test item, not rated", np.sum(everyone.held_out.lengths == 0))
    ledger.count(
        "test items that are also in the user's history",
        np.sum(known.lists.find(everyone.held_out) >= 0),
    )
    if not everyone.held_out.lengths[cohort.is_member].any():
        raise InputError(f"{tested} has no item for any member. Hold items out from everyone.")
    return Contest(
        candidates,
        UNDEFENDED if UNDEFENDED in candidates else next(iter(candidates)),
        Panels.of(everyone, sample=options.sample, seed=options.seed),
        lambda panel: auxiliary,
        options,
        training_data is not None,
    )


def _candidate(
    name: str, variant: Any, users: Interactions, options: AuditOptions, ledger: Ledger
) -> Candidate:
    if not (isinstance(variant, str | PathLike) and Path(variant).suffix != ".toml"):
        return Running(targets.as_target(variant), options)
    lists, cold_start = (
        min(Path(variant).glob(f"{stem}.*"), default=None)
        for stem in ("recommendations", "cold-start")
    )
    if lists is None:
        raise InputError(
            f"{variant} is not a folder with a recommendations file, such as recommendations.csv. "
            "Give one that `recaudit collect` wrote, or a target file that ends in .toml."
        )
    own = Ledger(options.layout, {"histories": ledger.sources["histories"]})
    export = Served.read(lists, users, own).with_cold_start(cold_start, users, own)
    del own.sources["histories"]
    ledger.sources |= {f"{role} of {name}": source for role, source in own.sources.items()}
    return Exported(export)


def _require_rows(
    name: str, export: Served, known: Interactions, cohort: Cohort, options: AuditOptions
) -> None:
    missing = export.without_row(
        known.users, cohort.groups, f"The candidate '{name}'", options.missing
    )
    if options.missing == "fallback" and missing.any() and export.cold_start is None:
        raise InputError(
            f"The candidate '{name}' has users without a row, and no cold-start file to rate "
            "them by. Add what an empty account gets to its folder, as cold-start.csv."
        )
