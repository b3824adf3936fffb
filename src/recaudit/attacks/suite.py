"""Several attacks, prepared once and run over the same evidence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from recaudit import progress
from recaudit.data import Attack, Evidence, Floats, Knowledge
from recaudit.errors import InputError, NotApplicableError
from recaudit.registry import ATTACKS

ONLY_WHEN_NAMED = ("st-mia", "dl-mia")


def usual_attacks() -> list[str]:
    return [name for name in ATTACKS.names if name not in ONLY_WHEN_NAMED]


@dataclass(frozen=True)
class Suite:
    attacks: dict[str, Attack]
    not_run: dict[str, str]
    """Why the other attacks do not apply."""

    @classmethod
    def prepare(cls, names: Sequence[str] | None, knowledge: Knowledge) -> Suite:
        """With ``names=None``, every attack that needs no shadow model."""
        if names is None:
            names = usual_attacks()
        suite = cls({}, {})
        for name in progress.track(names, "Preparing attacks"):
            suite.add(name, ATTACKS[name], knowledge)
        return suite

    def add(self, name: str, prepare: Callable[[Knowledge], Attack], knowledge: Knowledge) -> None:
        try:
            self.attacks[name] = prepare(knowledge)
        except NotApplicableError as reason:
            self.not_run[name] = str(reason)

    def score(self, evidence: Evidence) -> dict[str, Floats]:
        scores = {name: attack.score(evidence) for name, attack in self.attacks.items()}
        for name, values in scores.items():
            if np.shape(values) != (len(evidence),):
                raise InputError(
                    f"The attack '{name}' gave scores of shape {np.shape(values)} for "
                    f"{len(evidence)} users. Return one number a user."
                )
        return {name: np.asarray(values, np.float64) for name, values in scores.items()}
