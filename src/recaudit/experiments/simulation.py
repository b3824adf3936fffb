"""One trained model, served and audited."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress, tables
from recaudit.api.examination import Examination
from recaudit.api.groups import Cohort
from recaudit.api.id_checks import Ids, require_match
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.side_data import SideData
from recaudit.data import Interactions, Recommender, Target, Vocabulary
from recaudit.defences import Design
from recaudit.defences.guarantee import Claim, claim_for
from recaudit.defences.one_path import OnePathService, Ranker
from recaudit.errors import InputError
from recaudit.experiments.protocol import Group, Split, filter_rare, split_users
from recaudit.experiments.setting import Setting
from recaudit.recommenders.quality import beside_popular
from recaudit.recommenders.ranking import popular, recommend
from recaudit.report.model import Quality, Report

# The auxiliary frame has the usual column names.
_SPENT: dict[str, Any] = dict.fromkeys(("user_column", "item_column", "time_column", "encoding"))


class Simulation:
    """One trained model, which can be audited behind any number of newcomer policies."""

    def __init__(
        self,
        data: tables.Table,
        setting: Setting,
        options: AuditOptions,
        min_interactions: int = 5,
        attributes: tables.Table | None = None,
        friends: tables.Table | None = None,
        erased: Any = None,
        min_user_interactions: int | None = None,
        design: Design | None = None,
    ) -> None:
        self._setting, self._options = setting, options
        self._design = design or Design(setting.model, setting.options, options.device)
        self._filter = {
            "min_interactions": int(min_interactions),
            "min_user_interactions": int(min_user_interactions or min_interactions),
        }
        self._ledger = ledger = Ledger(options.layout)
        rows, ledger.sources["data"] = tables.read_histories(
            data, options.layout, keep_repeats=True
        )
        setting.check_order(rows, ledger.sources["data"].name)
        users, dropped = filter_rare(rows, min_interactions, min_per_user=min_user_interactions)
        for reason, count in dropped.items():
            ledger.count(reason, count)
        self._erased = None if erased is None else _erased_among(rows, users, erased, ledger)
        gone = None if self._erased is None else users.users.codes(self._erased.labels)
        self._split: Split = split_users(
            users, seed=options.seed, amount=setting.hold_out, trained_on=gone
        )
        group = self._split.target
        ledger.count("shadow users, not used", len(self._split.shadow.is_member))
        ledger.count("audited users' items held out to measure quality", len(group.held_out.items))
        # The audit counts the users who lack these, so only the fingerprints are kept.
        side_ledger = Ledger(options.layout, ledger.sources | {"histories": ledger.sources["data"]})
        self._side = SideData.read(attributes, friends, rows, side_ledger)
        del side_ledger.sources["histories"]
        ledger.sources = side_ledger.sources
        with progress.task(f"Training {setting.model}", None):
            self._model = self._design.build()
            self._model.fit(group.members.lists, seed=options.seed)

    def audited(
        self, newcomers: str | None
    ) -> tuple[Report, pl.DataFrame, dict[str, pl.DataFrame]]:
        """The report, each user's scores, and the tables that were audited."""
        group = self._split.target
        # Without times, as in the tables that are written.
        users = replace(group.histories, times=None)
        label = self._options.label or f"{self._setting.model} on {self._data_name}"
        options = replace(self._options, sample=len(group.is_member), label=label, **_SPENT)
        erased = np.zeros(len(users.users), np.bool_)
        if self._erased is not None:
            erased[users.users.codes(self._erased.labels)] = True
        cohort = Cohort(np.arange(len(erased)), group.is_member & ~erased, erased)
        ledger = Ledger(options.layout)
        self._side.count_missing(users.users, ledger)
        service = self._service(newcomers)
        examination = Examination(
            users, cohort, self._side, service, options, ledger, confirmed=True
        )
        served = examination.lists(None)
        assert isinstance(served.lists, Interactions) and served.cold_start is not None
        frames = {
            "histories": users.history_frame(),
            "members": pl.DataFrame({"user_id": users.users.ids(), "is_member": group.is_member}),
            "auxiliary": self._split.auxiliary.history_frame(),
            "recommendations": served.lists.list_frame(),
            "cold_start": served.cold_start.list_frame(),
        }
        report, scores = examination.run(served, frames["auxiliary"], None)
        return self._completed(report, newcomers), scores, frames

    def _service(self, newcomers: str | None) -> Target:
        """Without a policy, ids are ignored."""
        group, seed = self._split.target, self._options.seed
        if newcomers is None:
            return OnePathService(Ranker.of(self._model, group.members.lists), group.members.items)
        service = self._setting.serve(
            self._model, group, newcomers=newcomers, seed=seed, attributes=self._side.attributes
        )
        return replace(service, forgotten=self._erased)

    @property
    def _data_name(self) -> str:
        return self._ledger.sources["data"].name

    def _completed(self, report: Report, newcomers: str | None) -> Report:
        model = self._setting.model
        used = self._design.all_settings
        claim = claim_for(self._model, one_path=newcomers is None)
        guarantee = claim.checked(report.epsilon.low if report.epsilon else None).guarantee
        settings = {
            "model": model,
            **{f"model.{name}": value for name, value in used.items()},
            "newcomers": newcomers or "one-path",
            **({"epsilon": guarantee.epsilon if guarantee else None} if claim != Claim() else {}),
            **self._filter,
        }
        return report.model_copy(
            update={
                "quality": _quality(self._model, self._split.target, one_path=newcomers is None),
                "counts": self._ledger.counts | report.counts,
                "inputs": self._ledger.sources,
                "settings": settings | report.settings,
            }
        )


def _erased_among(
    rows: Interactions, filtered: Interactions, erased: Any, ledger: Ledger
) -> Vocabulary:
    listed = ledger.read("erased", tables.read_user_ids, erased)
    require_match("user", Ids(ledger.name("erased"), listed), Ids(ledger.name("data"), rows.users))
    codes = filtered.users.codes(listed.labels)
    if (codes < 0).all():
        raise InputError(
            f"The filter drops every user in {ledger.name('erased')}. Lower --min-interactions."
        )
    ledger.count("erased users who are absent or filtered out, not audited", np.sum(codes < 0))
    return filtered.users.subset(codes[codes >= 0])


def _quality(model: Recommender, group: Group, *, one_path: bool) -> Quality:
    training = group.members.lists
    held_out = group.held_out.take(np.flatnonzero(group.is_member))
    accounts, allowed = None if one_path else np.arange(len(training)), training.item_counts() > 0
    figures: dict[str, float] = {}
    for part, relevant, keep_seen in ("", held_out, False), ("training_", training, True):
        if one_path and not keep_seen:
            own = Ranker.of(model, training).lists(training, 10)
        else:
            own = recommend(model, training, accounts, 10, keep_seen=keep_seen, allowed=allowed)
        baseline = popular(training, training, 10, keep_seen=keep_seen)
        figures |= beside_popular(own, baseline, relevant, part)
    return Quality(**figures)
