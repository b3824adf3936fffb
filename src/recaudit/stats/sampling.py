"""Seeded draws: of users from each group, and of numbers that depend on their input alone."""

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]


def sample_groups(is_member: NDArray[np.bool_], size: int, seed: int) -> NDArray[np.int64]:
    """Sorted rows: at most ``size`` members and as many non-members, drawn by the seed."""
    shuffled = np.random.default_rng(seed).permutation(len(is_member))
    members = is_member[shuffled]
    return np.sort(np.concatenate([shuffled[members][:size], shuffled[~members][:size]]))


def scrambled(words: Words) -> Words:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
