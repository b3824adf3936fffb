"""Fitted scores in which no user is scored by a model that saw their label."""

from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from recaudit.data import Codes, Flags, Floats

FOLDS = 2
FEWEST_USERS = 10
"""In each group, below which nothing is fitted."""
_MOST_FITTED_A_GROUP = 10_000


def assign_folds(is_member: Flags, rng: np.random.Generator) -> Codes:
    """At random, with each group spread evenly."""
    order = np.lexsort((rng.random(len(is_member)), is_member))
    folds = np.empty(len(is_member), np.int8)
    folds[order] = np.arange(len(is_member)) % FOLDS
    return folds


def cross_fit(
    learner: Callable[[], Any],
    features: Any,
    is_member: Flags,
    folds: Codes,
    rng: np.random.Generator,
) -> Floats:
    """Log odds of membership, as if the groups were of equal size."""
    scores = np.empty(len(is_member))
    for fold in range(FOLDS):
        groups = (np.flatnonzero((folds != fold) & (is_member == side)) for side in (True, False))
        known = np.concatenate([rng.permutation(rows)[:_MOST_FITTED_A_GROUP] for rows in groups])
        unseen = np.flatnonzero(folds == fold)
        model = learner()
        # Threads would sum in varying order.
        with threadpool_limits(1):
            model.fit(features[known], is_member[known])
            scores[unseen] = model.decision_function(features[unseen])
        scores[unseen] -= np.log(is_member[known].sum() / np.sum(~is_member[known]))
    return scores


def boosted_trees() -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=50,
        max_depth=3,
        min_samples_leaf=10,
        l2_regularization=5.0,
        early_stopping=False,
        random_state=0,
    )


def logistic_regression() -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(solver="liblinear", random_state=0)
