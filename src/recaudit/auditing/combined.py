"""The attacker who knows some members, and learns from them how to weigh the other attacks."""

from dataclasses import replace

import numpy as np

from recaudit.auditing.cross_fitting import assign_folds, boosted_trees, cross_fit
from recaudit.auditing.trial import Trial
from recaudit.data import Floats

COMBINED = "combined"
DESCRIPTION = "What does an attacker who already knows some members learn from all the scores?"


def with_combined(trial: Trial, context: Floats, seed: int) -> Trial:
    """``context`` holds history features, which tell the model how far to trust each score."""
    rng = np.random.default_rng(seed)
    largest = float(np.finfo(np.float32).max)
    scores = np.column_stack(list(trial.scores.values()))
    scores[trial.failed] = np.nan
    features = np.hstack([np.nan_to_num(scores.clip(-largest, largest), nan=-largest), context])
    folds = assign_folds(trial.is_member, rng)
    fitted = cross_fit(boosted_trees, features, trial.is_member, folds, rng)
    return replace(trial, scores=trial.scores | {COMBINED: fitted}, folds={COMBINED: folds})
