"""From what the attacks declare to which of them run, and on how many queries."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recaudit import progress
from recaudit.attacks import Attack, Cause, Share
from recaudit.data import Evidence, Floats, Knowledge, Prober
from recaudit.errors import InputError, NotApplicableError
from recaudit.registry import ATTACKS

_NO_PROBER = "It needs a target that answers submitted histories."
_NO_QUERIES = "The budget leaves no queries for it. Raise --queries."
_NEEDS: list[tuple[str, Callable[[Knowledge], object], str]] = [
    ("recipe", lambda known: known.recipe, "It copies a defended built-in model."),
    ("queries", lambda known: known.prober, _NO_PROBER),
    ("queries", lambda known: known.prober and known.prober.budget, _NO_QUERIES),
    ("swaps", lambda known: known.sample.swap, _NO_PROBER),
    ("auxiliary", lambda known: known.has_auxiliary, "It needs --auxiliary."),
    (
        "shadow",
        lambda known: known.shadow or known.has_auxiliary,
        "It needs other users to train a shadow model on: give --auxiliary.",
    ),
    (
        "scores",
        lambda known: known.sample.lists.scores is not None,
        "The lists come without scores.",
    ),
    ("twins", lambda known: known.sample.twins is not None, "It needs --attributes or --friends."),
]


def declared(name: str) -> type[Attack]:
    """What an attack declares. A class that does not derive from ``Attack`` declares nothing."""
    factory = ATTACKS.load(name)
    if not (isinstance(factory, type) and issubclass(factory, Attack)):
        return Attack
    known = dict.fromkeys(need for need, _, _ in _NEEDS)
    if isinstance(factory.needs, str) or not known.keys() >= set(factory.needs):
        raise InputError(
            f"The attack '{name}' needs {factory.needs!r}. Give a list from {', '.join(known)}."
        )
    share = factory.share
    if not (isinstance(share, Share) and min(share.weight, share.fixed) == 0 < max(share[:2])):
        raise InputError(f"The attack '{name}' has {share!r}. Give a positive weight or count.")
    return factory


def usual_attacks() -> list[str]:
    return [name for name in ATTACKS.names if declared(name).by_default]


def _unmet_need(name: str, knowledge: Knowledge) -> str | None:
    needs = declared(name).needs
    return next((why for need, has, why in _NEEDS if need in needs and not has(knowledge)), None)


def is_possible(name: str, knowledge: Knowledge) -> bool:
    """Whether an attack has all that it needs, once it is given queries."""
    needs = set(declared(name).needs) - {"queries", "swaps"}
    return all(has(knowledge) for need, has, _ in _NEEDS if need in needs)


def may_probe(name: str) -> bool:
    return (attack := declared(name)) is Attack or bool({"queries", "swaps"} & set(attack.needs))


def is_starved(budget: int, names: Sequence[str]) -> bool:
    """Whether an attack gets no query, or plug-ins take most of them from the built-in attacks."""
    shares = share_out(budget, names)
    kept = sum(
        n for a, n in shares.items() if a in ATTACKS.built_in and not declared(a).share.on_top
    )
    return not all(shares.values()) or 2 * kept < budget


def share_out(budget: int, names: Sequence[str] = ()) -> dict[str, int]:
    """The queries for each user that each attack may send.

    Every usual attack keeps its share whether it runs or not, so that it scores alike when it is
    named alone. One that declares nothing may or may not probe, so it has a budget of its own.
    """
    attacks = {name: declared(name) for name in [*usual_attacks(), *names]}
    shares = {name: attack.share for name, attack in attacks.items() if "queries" in attack.needs}
    pooled = [name for name, share in shares.items() if not share.on_top]
    weighted = sorted((n for n in pooled if not shares[n].fixed), key=lambda n: shares[n].weight)
    counts = {name: budget for name, attack in attacks.items() if attack is Attack}
    for name in (name for name in pooled if shares[name].fixed):
        # Only if every weighted attack still gets a query.
        counts[name] = shares[name].fixed * (budget - shares[name].fixed >= len(weighted))
        budget -= counts[name]
    weight = sum(shares[name].weight for name in weighted)
    for name, share in shares.items():
        if share.on_top:
            counts[name] = share.fixed or math.ceil(budget * share.weight / weight - 0.5)
    for later, name in zip(range(len(weighted) - 1, -1, -1), weighted, strict=True):
        fair = max(int(budget * shares[name].weight / weight + 0.5), 1)
        counts[name] = max(min(fair, budget - later), 0)
        budget, weight = budget - counts[name], weight - shares[name].weight
    return counts


@dataclass(frozen=True)
class Suite:
    """Several attacks, prepared once and run over the same evidence."""

    attacks: dict[str, Attack]
    causes: dict[str, Cause]
    not_run: dict[str, str]
    """Why the other attacks do not apply."""

    @classmethod
    def prepare(
        cls, names: Sequence[str], knowledge: Knowledge, probers: Mapping[str, Prober] | None = None
    ) -> Suite:
        attacks, not_run = {}, {}
        for name in progress.track(names, "Preparing attacks"):
            own = replace(knowledge, prober=(probers or {}).get(name))
            try:
                if reason := _unmet_need(name, own):
                    raise NotApplicableError(reason)
                attacks[name] = ATTACKS[name](own)
            except NotApplicableError as error:
                not_run[name] = str(error)
        causes = {name: cause for name in attacks if (cause := declared(name).cause)}
        return cls(attacks, causes, not_run)

    def score(self, evidence: Evidence) -> dict[str, Floats]:
        scores = {name: attack.score(evidence) for name, attack in self.attacks.items()}
        for name, values in scores.items():
            if np.shape(values) != (len(evidence),):
                raise InputError(
                    f"The attack '{name}' gave scores of shape {np.shape(values)} for "
                    f"{len(evidence)} users. Return one number a user."
                )
        return {name: np.asarray(values, np.float64) for name, values in scores.items()}
