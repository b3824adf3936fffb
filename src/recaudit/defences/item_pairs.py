"""Defences for ICF, which leaks through pairs of items that few users share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from recaudit.data import ItemLists, Recommender
from recaudit.defences.naming import require_count, require_within
from recaudit.errors import InputError
from recaudit.recommenders.icf import ItemCF
from recaudit.serving.design import Design


@dataclass(eq=False)
class WeightedICF(ItemCF):
    """ICF in which every count, the support included, is a sum of users' weights."""

    neighbours: int
    min_support: int
    longest: float | None = np.inf
    """A longer history weighs ``longest / length``. ``None`` stands for the median length."""
    mainstream: bool = False

    def fit(self, histories: ItemLists, *, seed: int = 0) -> None:
        longest = np.median(histories.lengths) if self.longest is None else self.longest
        weights = np.minimum(1, longest / histories.lengths[histories.owners])
        self._fit_weighted(histories, weights, lift_rare=not self.mainstream)


@dataclass(frozen=True)
class Support:
    """Drops pairs of items that too few users share."""

    users: float = 5

    def apply(self, design: Design) -> Design:
        require_count("support", self.users)
        return only_icf("support", design).with_settings(min_support=int(self.users))


@dataclass(frozen=True)
class Neighbours:
    """Keeps only each item's nearest neighbours, so that a probe shows fewer pairs."""

    count: float = 10

    def apply(self, design: Design) -> Design:
        require_count("neighbours", self.count)
        return only_icf("neighbours", design).with_settings(neighbours=int(self.count))


@dataclass(frozen=True)
class Bounded:
    """Gives less weight to long histories, which touch the most pairs."""

    longest: float | None = None

    def apply(self, design: Design) -> Design:
        if self.longest is not None:
            require_within("bounded", self.longest, 1)
        return _weighted("bounded", design, lambda model: replace(model, longest=self.longest))


class Mainstream:
    """Ranks neighbours by shared users, without the cosine's lift for rare items."""

    def apply(self, design: Design) -> Design:
        return _weighted("mainstream", design, lambda model: replace(model, mainstream=True))


def only_icf(name: str, design: Design) -> Design:
    if design.model != "icf":
        raise InputError(f"The defence '{name}' suits icf, not '{design.model}'. Choose another.")
    return design.on_one_path()


def _weighted(name: str, design: Design, change: Callable[[WeightedICF], WeightedICF]) -> Design:
    def changed(model: Recommender) -> Recommender:
        if type(model) is ItemCF:
            model = WeightedICF(model.neighbours, model.min_support)
        if not isinstance(model, WeightedICF):
            raise InputError(f"The defence '{name}' needs plain ICF. Name it before the others.")
        return change(model)

    return only_icf(name, design).wrapped(changed)
