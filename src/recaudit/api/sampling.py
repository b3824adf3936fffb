"""Which users to ask a target about."""

import numpy as np

from recaudit.data import Codes, Flags


def sample_groups(is_member: Flags, size: int, seed: int) -> Codes:
    """Sorted rows: at most ``size`` members and as many non-members, drawn by the seed."""
    shuffled = np.random.default_rng(seed).permutation(len(is_member))
    members = is_member[shuffled]
    return np.sort(np.concatenate([shuffled[members][:size], shuffled[~members][:size]]))
