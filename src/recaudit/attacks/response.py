"""Whether there was an answer at all."""

import numpy as np

from recaudit.data import Evidence, Floats, Knowledge


class Response:
    """Did the user get an error, no list or a short one?"""

    def __init__(self, knowledge: Knowledge) -> None:
        pass

    def score(self, evidence: Evidence) -> Floats:
        return evidence.lists.lengths.astype(np.float64)
