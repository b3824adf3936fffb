"""Random numbers straight from the operating system, which no seed can replay."""

import os

import numpy as np
from scipy.special import ndtri

from recaudit.data import Floats

_SUMMED = 4


def uniform(count: int) -> Floats:
    """Strictly between 0 and 1."""
    return ((np.frombuffer(os.urandom(8 * count), np.uint64) >> np.uint64(12)) + 0.5) / 2**52


def normal(count: int) -> Floats:
    """Each is a sum of draws, as in Opacus's secure mode: the rounding of one can be inverted."""
    return np.asarray(ndtri(uniform(_SUMMED * count)).reshape(_SUMMED, -1).sum(0) / _SUMMED**0.5)
