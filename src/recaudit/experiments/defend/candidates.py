"""The candidates that are compared: designs to train here, or an owner's own systems."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from recaudit import progress, targets
from recaudit.api.options import AuditOptions
from recaudit.api.served import Served
from recaudit.data import Interactions, Target
from recaudit.defences import Design
from recaudit.defences.guarantee import Claim
from recaudit.defences.system import System

_FOR_ANY_MODEL = ("none", "mixed", "randomised", "one-path")
_FOR_NEURAL_MODELS = (
    "early-stopping:0.25",
    "regularised:10",
    "floor:20",
    "early-stopping:0.25+regularised:10+floor:20",
    "dp-sgd:10",
    "dp-sgd:3",
    "dp-sgd:1",
    "dp-sgd:3+popular",
)
_FOR_MODEL = {
    # Sparse data wants a low support and dense data a high one, so the list spans both.
    "icf": (
        "support:5",
        "support:3+bounded:6+neighbours:10+mainstream",
        "support:4+bounded:6+neighbours:10+mainstream",
        "support:5+bounded+neighbours:10",
        "support:10+bounded+neighbours:10",
        "support:20+bounded+neighbours:10",
        "support:40+bounded+neighbours:10",
        "private-icf:3",
        "private-icf:3+popular",
    ),
    "als": (
        "regularised:3",
        "regularised:10",
        "narrow:0.25",
        "floor:100",
        "narrow:0.25+floor:100",
    ),
    **dict.fromkeys(("ncf", "bert4rec", "caser", "gru4rec"), _FOR_NEURAL_MODELS),
}


def usual_defences(model: str) -> list[str]:
    return [*_FOR_ANY_MODEL, *_FOR_MODEL.get(model, ("floor:20", "floor:100"))]


class Candidate(Protocol):
    @property
    def design(self) -> Design | None:
        """What the attacker is told."""

    @property
    def target(self) -> Target | None: ...

    @property
    def claim(self) -> Claim: ...

    def served(self, users: Interactions) -> Served:
        """Lists for at least these users, except any that an export lacks."""


@dataclass(eq=False)
class Trained:
    """Fitted when it is first needed, which a resumed run may never reach."""

    design: Design
    members: Interactions
    options: AuditOptions

    @cached_property
    def _system(self) -> System:
        with progress.task(f"Training {self.design.model}", None):
            return System.fitted(self.design, self.members, seed=self.options.seed)

    @property
    def target(self) -> Target:
        return self._system.target

    @property
    def claim(self) -> Claim:
        return self._system.claim

    def served(self, users: Interactions) -> Served:
        return _asked(self.target, users, self.options)


@dataclass(frozen=True, eq=False)
class Running:
    target: Target
    options: AuditOptions
    design = None
    claim = Claim()

    def served(self, users: Interactions) -> Served:
        return _asked(self.target, users, self.options)


@dataclass(frozen=True, eq=False)
class Exported:
    export: Served
    design = None
    target = None
    claim = Claim()

    def served(self, users: Interactions) -> Served:
        return self.export


def _asked(target: Target, users: Interactions, options: AuditOptions) -> Served:
    return Served.gathered(
        targets.gather(target, users, n=options.asked_n, seed=options.seed), options.seed
    )
