"""Mean NDCG@10 with its interval, alone and relative to a baseline."""

import numpy as np

from recaudit.auditing.results import Interval
from recaudit.data import Floats
from recaudit.experiments.defend.results import Rating, Ratio

_Z = 1.96


def rating(values: Floats, baseline: Floats) -> Rating:
    """One value for each user; NaN for one who cannot be rated."""
    own = values[~np.isnan(values)]
    mean, margin = min(float(own.mean()), 1.0) if len(own) else 0.0, _margin(own)
    interval = Interval(value=mean, low=max(mean - margin, 0), high=min(mean + margin, 1))
    both = ~np.isnan(values + baseline)
    return Rating(
        users=len(own), ndcg_at_10=interval, relative=_ratio(values[both], baseline[both])
    )


def _ratio(values: Floats, baseline: Floats) -> Ratio | None:
    if len(values) < 2 or not baseline.any():
        return None
    ratio = float(values.sum() / baseline.sum())
    margin = _margin(values - ratio * baseline) / float(baseline.mean())  # The delta method.
    return Ratio(value=ratio, low=max(ratio - margin, 0), high=ratio + margin)


def _margin(values: Floats) -> float:
    return _Z * float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 1.0
