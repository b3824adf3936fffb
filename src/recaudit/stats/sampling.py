"""Drawing equally from members and non-members."""

import numpy as np
from numpy.typing import NDArray


def sample_groups(is_member: NDArray[np.bool_], size: int, seed: int) -> NDArray[np.int64]:
    """Sorted rows: at most ``size`` members and as many non-members, drawn by the seed."""
    shuffled = np.random.default_rng(seed).permutation(len(is_member))
    members = is_member[shuffled]
    return np.sort(np.concatenate([shuffled[members][:size], shuffled[~members][:size]]))
