"""The control: can histories alone, with no list, tell the groups apart?

If they can, an attack may be detecting that difference and not training, so users are matched on
the control's score and only the matched ones are judged.
"""

from typing import NamedTuple

import numpy as np

from recaudit.auditing.cross_fitting import (
    FEWEST_USERS,
    assign_folds,
    boosted_trees,
    cross_fit,
    logistic_regression,
)
from recaudit.auditing.history_features import HistoryFeatures
from recaudit.auditing.measuring import auc_of
from recaudit.auditing.results import Control
from recaudit.auditing.trial import Trial, Try, count_groups
from recaudit.data import Codes, Flags
from recaudit.stats.proportions import Bounded, proportion

_NAME = "control"
_FALSE_ALARM = 1e-3
_SMALLEST_AUC_THAT_MATTERS = 0.51
_MATCHING_ROUNDS = 3
_STRATUM_WIDTH = 0.2
"""In log odds."""
_WIDEST_ODDS = 2.5
"""Beyond these log odds, the few users of the other group are the control's mistakes."""


class Comparison(NamedTuple):
    control: Control
    rows: Codes
    """The users who may be compared: none if the groups do not overlap."""
    peerless: float = 0
    """The share of members who are unlike any non-member."""


def run_control(features: HistoryFeatures, is_member: Flags, fpr: float, seed: int) -> Comparison:
    rng = np.random.default_rng(seed)
    rows: Codes = np.arange(len(is_member))
    trial = _fit(features, is_member, rng)
    auc = auc_of(trial.rocs(_NAME))
    if not _tells_apart(trial, fpr):
        return Comparison(Control(auc=auc, groups_differ=False), rows)
    peerless = float(np.mean(trial.scores[_NAME][is_member] >= _WIDEST_ODDS))
    for _ in range(_MATCHING_ROUNDS):
        rows = rows[_match(trial, rng)]
        if len(rows) < 2 * FEWEST_USERS:
            break
        trial = _fit(features.take(rows), is_member[rows], rng)
        if not _tells_apart(trial, fpr):
            matched = count_groups(is_member[rows])
            return Comparison(Control(auc=auc, groups_differ=True, matched=matched), rows, peerless)
    return Comparison(Control(auc=auc, groups_differ=True), rows[:0])


def rate_apart_from_history(flags: Flags, features: HistoryFeatures, seed: int) -> Bounded:
    """How common the flag is among the users whose histories least suggest it."""
    odds = _fit(features, flags, np.random.default_rng(seed)).scores[_NAME]
    unlikeliest = np.argsort(odds, kind="stable")[: max(np.sum(~flags) // 2, 1)]
    return proportion(flags[unlikeliest].sum(), len(unlikeliest))


def _fit(features: HistoryFeatures, is_member: Flags, rng: np.random.Generator) -> Trial:
    folds = assign_folds(is_member, rng)
    trees = cross_fit(boosted_trees, features.summary, is_member, folds, rng)
    linear = cross_fit(logistic_regression, features.indicators, is_member, folds, rng)
    return Trial({_NAME: (trees + linear) / 2}, is_member, np.zeros_like(is_member), {_NAME: folds})


def _tells_apart(trial: Trial, fpr: float) -> bool:
    """On the whole, or in a tail of either group, which is where a verdict is decided."""
    if auc_of(trial.rocs(_NAME), 2 * _FALSE_ALARM).low > _SMALLEST_AUC_THAT_MATTERS:
        return True
    tails = trial.contests[Try(_NAME, False)], trial.swapped.contests[Try(_NAME, True)]
    return any(tail.low(fpr, 0.1) > fpr for tail in tails)


def _match(trial: Trial, rng: np.random.Generator) -> Codes:
    """As many members as non-members from each narrow stratum of the control's score."""
    scores = trial.scores[_NAME]
    strata = np.floor(scores / _STRATUM_WIDTH) * 2 + trial.folds[_NAME]
    chosen = [np.empty(0, np.int64)]
    for stratum in np.unique(strata[np.abs(scores) < _WIDEST_ODDS]):
        rows = rng.permutation(np.flatnonzero(strata == stratum))
        sides = rows[trial.is_member[rows]], rows[~trial.is_member[rows]]
        chosen += [side[: min(map(len, sides))] for side in sides]
    return np.sort(np.concatenate(chosen))
