"""Exact (Clopper-Pearson) bounds on a proportion. Counts may be fractional."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

ONE_SIDED_ERROR = 0.025
"""The chance that one end of a 95% interval is wrong."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def at_least(hits: ArrayLike, trials: float, error: ArrayLike) -> NDArray[np.float64]:
    """A lower bound on the rate that is wrong with probability at most ``error``."""
    from scipy.special import betaincinv

    counts = np.asarray(hits, np.float64)
    return np.where(counts > 0, betaincinv(counts, trials - counts + 1, error), 0.0)


def at_most(hits: ArrayLike, trials: float, error: float) -> NDArray[np.float64]:
    return 1 - at_least(trials - np.asarray(hits, np.float64), trials, error)


def chance_of_excess(
    hits: ArrayLike, trials: ArrayLike, other_hits: ArrayLike, other_trials: ArrayLike
) -> NDArray[np.float64]:
    """Fisher's exact test: how often the first of two alike groups would get so many hits."""
    from scipy.stats import hypergeom

    everyone, all_hits = np.add(trials, other_trials), np.add(hits, other_hits)
    return np.asarray(hypergeom.sf(np.subtract(hits, 1), everyone, all_hits, trials))


def proportion(hits: float, trials: float, error: float = ONE_SIDED_ERROR) -> Estimate:
    low, high = at_least(hits, trials, error), at_most(hits, trials, error)
    return Estimate(hits / trials, float(low), float(high))
