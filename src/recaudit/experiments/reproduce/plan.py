"""Which cells a run measures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from recaudit.errors import InputError
from recaudit.experiments.reproduce import paper
from recaudit.registry import ATTACKS, RECOMMENDERS

_QUICK_EXTRAS = {("ml-1m", "ncf"), ("ml-1m", "gru4rec")}


class CellName(NamedTuple):
    dataset: str
    model: str


class Baseline(NamedTuple):
    attack: str
    target: CellName
    shadow: CellName


@dataclass
class Plan:
    targets: list[CellName]
    attacks: list[str]
    """Those that need no shadow model."""
    baselines: list[Baseline]
    named: Sequence[str] = ()
    """The attacks that were asked for by name."""
    left_out: set[str] = field(default_factory=set)
    """What could not be run, and why."""

    @property
    def shadows(self) -> list[CellName]:
        return list(dict.fromkeys(baseline.shadow for baseline in self.baselines))

    @property
    def systems(self) -> list[CellName]:
        return list(dict.fromkeys([*self.targets, *self.shadows]))

    def drop(self, system: CellName, reason: str) -> None:
        self.targets = [target for target in self.targets if target != system]
        self.baselines = [b for b in self.baselines if system not in (b.target, b.shadow)]
        self.left_out.add(f"{system.model} on {system.dataset}: {reason}")


def make_plan(
    datasets: Sequence[str],
    models: Sequence[str] | None,
    attacks: Sequence[str] | None,
    *,
    quick: bool = False,
    shadow_model: str | None = None,
    shadow_dataset: str | None = None,
) -> Plan:
    """Baselines take the paper's shadows. Where it has none, they run only if asked for."""
    every_model = [*paper.MODELS, *RECOMMENDERS.plugged_in]
    targets = [CellName(dataset, model) for dataset in datasets for model in models or every_model]
    if quick and not models:
        cheap = {"icf", *RECOMMENDERS.plugged_in}
        targets = [system for system in targets if system.model in cheap or system in _QUICK_EXTRAS]
    names = list(attacks or ATTACKS.names)
    chosen = bool(shadow_model or shadow_dataset)
    published = [
        Baseline(attack, CellName(dataset, model), CellName(other_dataset, other_model))
        for dataset, model, attack, other_model, other_dataset, *_ in paper.published().rows()
    ]

    def shadows(attack: str, target: CellName) -> list[CellName]:
        listed = [b.shadow for b in published if (b.attack, b.target) == (attack, target)]
        if chosen or (attacks and not listed):
            return [CellName(shadow_dataset or target.dataset, shadow_model or target.model)]
        return [shadow for shadow in listed if shadow.model == "icf" or not quick]

    baselines = [
        Baseline(attack, target, shadow)
        for attack in paper.BASELINES
        if attack in names
        for target in targets
        for shadow in shadows(attack, target)
    ]
    plan = Plan(
        targets, [name for name in names if name not in paper.BASELINES], baselines, attacks or ()
    )
    if not plan.attacks and not baselines:
        raise InputError("No cell fits these choices. Leave out --quick, or name more attacks.")
    # An unknown name or a missing extra should stop the run now, not after the training.
    for system in plan.systems:
        RECOMMENDERS[system.model]
    for name in [*(attacks or []), *(baseline.attack for baseline in baselines)]:
        ATTACKS[name]
    return plan
