"""Running a plan for one seed. Only this module holds an attack's scores against the truth."""

import inspect
from collections import defaultdict
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from recaudit import progress
from recaudit.attacks.shadow_examples import differences
from recaudit.attacks.shadow_free import ShadowFree
from recaudit.attacks.suite import Suite, may_probe
from recaudit.auditing.scores import at_rule
from recaudit.data import Evidence, Flags, Floats, Knowledge, ShadowExamples
from recaudit.errors import NotApplicableError
from recaudit.experiments.cache import Arrays, digest
from recaudit.experiments.reproduce import paper
from recaudit.experiments.reproduce.lab import LIST_SETTINGS, Cell, Lab, SettingName
from recaudit.experiments.reproduce.plan import Baseline, CellName, Plan
from recaudit.recommenders.quality import beside_popular
from recaudit.registry import ATTACKS
from recaudit.stats import Roc

Row = dict[str, Any]

_NO_SHADOW = {"shadow_model": None, "shadow_dataset": None}


@dataclass
class Measurements:
    rows: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    """By table: comparison, timings, quality and ablations."""
    scores: dict[CellName, tuple[Floats, Flags]] = field(default_factory=dict)
    """The first seed's shadow-free scores in the paper's setting, with the labels."""


@dataclass
class Measurer:
    lab: Lab
    plan: Plan
    into: Measurements

    def run(self) -> None:
        for target in progress.track(self.plan.targets, "Target recommenders"):
            cells = {name: self.lab.cell(*target, setting=name) for name in LIST_SETTINGS}
            self._add("quality", target, **_quality(cells["usual"]))
            not_run: dict[str, str] = {}
            for setting, cell in cells.items():
                not_run |= self._attack_lists(target, setting, cell)
            for name, reason in not_run.items():
                self._probe(target, name, reason)
            if paper.SHADOW_FREE in self.plan.attacks:
                self._ablate(target, cells["paper"])
        for shadow in progress.track(self.plan.shadows, "Shadow recommenders"):
            self.lab.cell(*shadow, group="shadow")
        for baseline in progress.track(self.plan.baselines, "Baselines"):
            try:
                self._attack_with_shadow(baseline)
            except NotApplicableError as reason:
                self._leave_out(baseline.attack, baseline.target, str(reason))

    def _attack_lists(self, target: CellName, setting: SettingName, cell: Cell) -> dict[str, str]:
        """Returns why the other attacks did not run."""
        not_run: dict[str, str] = {}
        for name in self.plan.attacks:
            started = perf_counter()
            suite = Suite.prepare([name], cell.knowledge)
            scored = suite.score(cell.evidence)
            seconds = perf_counter() - started
            not_run |= suite.not_run
            if name in scored:
                self._compare(
                    target, name, setting, scored[name], suite.attacks[name], cell.is_member
                )
            if name in scored and (name, setting) == (paper.SHADOW_FREE, "paper"):
                self._add(
                    "timings", target, attack=name, **_NO_SHADOW, **_seconds(seconds, cell, None)
                )
                self.into.scores.setdefault(target, (scored[name], cell.is_member))
        return not_run

    def _probe(self, target: CellName, name: str, reason: str) -> None:
        """Probing is slow and no part of the paper, so it is for attacks that were asked for."""
        if name not in (paper.SHADOW_FREE, *self.plan.named, *ATTACKS.plugged_in):
            self.plan.left_out.add(f"{name}, wherever plain lists do not allow it.")
            return
        if may_probe(name):
            observed = self.lab.probed(*target, name)
            is_member = self.lab.split(*target).target.is_member
            if attack := observed.suite.attacks.get(name):
                self._compare(target, name, "history", observed.scores[name], attack, is_member)
                return
            reason = observed.suite.not_run[name]
        self._leave_out(name, target, reason)

    def _compare(
        self,
        target: CellName,
        name: str,
        setting: SettingName,
        scores: Floats,
        attack: object,
        is_member: Flags,
    ) -> None:
        figures = _figures(scores, getattr(attack, "threshold", None), is_member)
        self._add("comparison", target, attack=name, **_NO_SHADOW, setting=setting, **figures)

    def _attack_with_shadow(self, baseline: Baseline) -> None:
        name, target, (shadow_dataset, shadow_model) = baseline
        cell, shadow = self.lab.cell(*target), self.lab.cell(*baseline.shadow, group="shadow")
        examples = ShadowExamples(_features(shadow), shadow.is_member)
        factory, options = ATTACKS[name], self.lab.settings.get(name, {})

        def attack() -> Arrays:
            started = perf_counter()
            fitted = factory(replace(cell.knowledge, shadow=examples), **options)
            scores = fitted.score(cell.evidence)
            return {"scores": scores, "seconds": np.array(perf_counter() - started)}

        defaults = {key: p.default for key, p in inspect.signature(factory).parameters.items()}
        recipe = name, defaults | dict(options), factory.departures, self.lab.seed
        key = digest(recipe, examples.features, examples.is_member, _features(cell))
        done = self.lab.cache.fetch("baselines", key, attack)
        names = {"attack": name, "shadow_model": shadow_model, "shadow_dataset": shadow_dataset}
        figures = _figures(done["scores"], factory.threshold, cell.is_member)
        self._add("comparison", target, **names, setting="paper", **figures)
        self._add("timings", target, **names, **_seconds(float(done["seconds"]), cell, shadow))

    def _ablate(self, target: CellName, cell: Cell) -> None:
        def add(varied: str, value: int, knowledge: Knowledge, evidence: Evidence) -> None:
            scored = Suite.prepare([paper.SHADOW_FREE], knowledge).score(evidence)
            for scores in scored.values():
                rates = _rates(scores, ShadowFree.threshold, cell.is_member)
                self._add("ablations", target, varied=varied, value=value, **rates)

        knowledge, evidence = cell.knowledge, cell.evidence
        for value in paper.ABLATION_VALUES:
            if value <= self.lab.top_n:
                shorter = replace(knowledge, cold_start=knowledge.cold_start.head(value))
                add("top_n", value, shorter, replace(evidence, lists=evidence.lists.head(value)))
            # Each size needs vectors of its own, which is too dear for every cell.
            if target == paper.ABLATIONS["dimensions"][:2] or target.model == "icf":
                vectors, _ = self.lab.item_vectors(*target, value)
                add("dimensions", value, replace(knowledge, vectors=vectors), evidence)

    def _add(self, table: str, system: CellName, **values: object) -> None:
        row = {"dataset": system.dataset, "target": system.model, **values, "seed": self.lab.seed}
        self.into.rows[table].append(row)

    def _leave_out(self, attack: str, target: CellName, reason: str) -> None:
        self.plan.left_out.add(f"{attack} against {target.model} on {target.dataset}: {reason}")


def _features(cell: Cell) -> Floats:
    return differences(cell.evidence.histories, cell.evidence.lists, cell.knowledge.vectors)


def _rates(scores: Floats, threshold: float | None, is_member: Flags) -> Row:
    if threshold is None:
        return dict.fromkeys(paper.RATES)
    return {name: rate.value for name, rate in at_rule(scores > threshold, is_member).items()}


def _figures(scores: Floats, threshold: float | None, is_member: Flags) -> Row:
    """A user without a score stays in, and is called a non-member."""
    roc = Roc.of(scores[is_member], scores[~is_member])
    row: Row = {}
    for name, (value, low, high) in ("auc", roc.auc()), ("tpr_at_1pct_fpr", roc.tpr_at(0.01)):
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    row["reversed_tpr_at_1pct_fpr"] = roc.reversed().tpr_at(0.01).value
    row |= _rates(scores, threshold, is_member)
    unscored = int(np.isnan(scores).sum())
    return row | {"members": roc.members, "non_members": roc.non_members, "unscored": unscored}


def _seconds(attack: float, target: Cell, shadow: Cell | None) -> Row:
    """All that one attack costs the attacker, as if it shared nothing with any other."""
    vectors, shadowing = target.vector_seconds, 0.0
    if shadow is not None:
        shadowing = shadow.training_seconds + shadow.listing_seconds
        if not np.array_equal(shadow.knowledge.vectors.values, target.knowledge.vectors.values):
            vectors += shadow.vector_seconds
    parts = {"vector_seconds": vectors, "shadow_seconds": shadowing, "attack_seconds": attack}
    return {"seconds": sum(parts.values()), **parts}


def _quality(cell: Cell) -> Row:
    rows = np.flatnonzero(cell.is_member)
    members, wanted = cell.evidence.take(rows), cell.cohort.held_out.take(rows)
    figures = beside_popular(members.lists, members.histories, wanted)
    return figures | {"training_seconds": cell.training_seconds}
