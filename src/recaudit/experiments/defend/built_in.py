"""A contest between defences of a model that is trained here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from recaudit import tables
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.defences import Design
from recaudit.defences.naming import UNDEFENDED, names_in
from recaudit.experiments.cache import digest
from recaudit.experiments.defend.candidates import Trained
from recaudit.experiments.defend.contest import Contest
from recaudit.experiments.defend.notebook import Notebook
from recaudit.experiments.defend.panels import Panels, auxiliary_for, draw_members
from recaudit.experiments.protocol import Group, filter_rare
from recaudit.experiments.setting import Setting
from recaudit.registry import ATTACKS, DEFENCES, RECOMMENDERS


def contest_of_designs(
    data: tables.Table,
    designs: Mapping[str, Design],
    min_interactions: int,
    cache_dir: Path | None,
    options: AuditOptions,
    ledger: Ledger,
) -> Contest:
    rows, ledger.sources["data"] = tables.read_histories(data, options.layout, keep_repeats=True)
    Setting(designs[UNDEFENDED].model).check_order(rows, ledger.sources["data"].name)
    users, dropped = filter_rare(rows, min_interactions)
    for reason, count in dropped.items():
        ledger.count(reason, count)
    everyone = draw_members(users, sample=options.sample, seed=options.seed)
    members = everyone.members
    ledger.count("users trained on", len(members.users))
    ledger.count("users held back from training", len(users.users) - len(members.users))
    ledger.count("items held out to measure quality", len(everyone.held_out.items))
    return Contest(
        {name: Trained(design, members, options) for name, design in designs.items()},
        UNDEFENDED,
        Panels.of(everyone, sample=options.sample, seed=options.seed),
        lambda panel: auxiliary_for(panel, everyone).history_frame(),
        # The auxiliary frame has the usual column names.
        replace(options, user_column=None, item_column=None, time_column=None),
        True,
        Notebook(cache_dir, _keys(designs, everyone, options)),
    )


def _keys(designs: Mapping[str, Design], everyone: Group, options: AuditOptions) -> dict[str, str]:
    """None for a candidate that uses registered code: nothing shows that it is the same."""
    model, histories = designs[UNDEFENDED].model, everyone.histories
    if ATTACKS.plugged_in or model in RECOMMENDERS.plugged_in:
        return {}
    shared = digest(
        version("recaudit"),
        replace(options, label=None, plugin=()),
        model,
        designs[UNDEFENDED].all_settings,
        histories.lists,
        histories.users.labels.to_list(),
        histories.ordered,
        everyone.held_out,
    )
    return {
        name: digest(shared, name)
        for name in designs
        if DEFENCES.plugged_in.keys().isdisjoint(names_in(name))
    }
