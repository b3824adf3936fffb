"""Defences that leave a trained model less room to remember one user."""

from dataclasses import dataclass

import numpy as np

from recaudit.data import Codes, Floats, ItemLists, Recommender
from recaudit.defences.naming import require_count, require_within
from recaudit.errors import InputError
from recaudit.serving.design import Design

_LEAST_PENALTY = 1e-5
"""Where a model has no penalty to multiply."""


@dataclass(frozen=True)
class Regularised:
    """Multiplies the penalty on large weights."""

    factor: float = 10

    def apply(self, design: Design) -> Design:
        require_within("regularised", self.factor, 1)
        name, value = _setting("regularised", design, "regularisation", "weight_decay")
        penalty = self.factor * max(value, _LEAST_PENALTY)
        return design.on_one_path().with_settings(**{name: penalty})


@dataclass(frozen=True)
class EarlyStopping:
    """Trains for a share of the usual epochs."""

    share: float = 0.25

    def apply(self, design: Design) -> Design:
        return _shrunk("early-stopping", design, self.share, "epochs", "iterations")


@dataclass(frozen=True)
class Narrow:
    """Gives each vector a share of the usual dimensions."""

    share: float = 0.25

    def apply(self, design: Design) -> Design:
        return _shrunk("narrow", design, self.share, "factors", "width")


@dataclass(frozen=True)
class Floor:
    """Leaves items that too few users have out of training and out of every list."""

    users: float = 20

    def apply(self, design: Design) -> Design:
        require_count("floor", self.users)
        return design.on_one_path().wrapped(lambda model: _Floored(model, int(self.users)))


class _Floored:
    """The model inside knows only the common items, and no user by their row."""

    def __init__(self, model: Recommender, floor: int) -> None:
        self._model, self._floor = model, floor

    def fit(self, histories: ItemLists, *, seed: int) -> None:
        self._common = np.flatnonzero(histories.item_counts() >= self._floor)
        kept, rows = self._narrowed(histories)
        if len(rows):
            self._model.fit(kept, seed=seed)

    def score(self, histories: ItemLists, users: Codes | None) -> Floats:
        scores = np.full((len(histories), histories.n_items), -np.inf, np.float32)
        kept, rows = self._narrowed(histories)
        if len(rows):
            scores[np.ix_(rows, self._common)] = self._model.score(kept, None)
        return scores

    def _narrowed(self, histories: ItemLists) -> tuple[ItemLists, Codes]:
        kept = histories.within(self._common)
        rows = np.flatnonzero(kept.lengths)
        return kept.take(rows), rows


def _shrunk(defence: str, design: Design, share: float, *names: str) -> Design:
    require_within(defence, share, 0.001, 1)
    name, value = _setting(defence, design, *names)
    return design.on_one_path().with_settings(**{name: max(1, round(share * value))})


def _setting(defence: str, design: Design, *names: str) -> tuple[str, float]:
    """The first of these settings that the model has, and its value."""
    settings = design.all_settings
    for name in names:
        if name in settings:
            return name, float(settings[name])
    raise InputError(
        f"The defence '{defence}' sets {' or '.join(names)}, which the model '{design.model}' "
        "lacks. Choose another."
    )
