"""Whether there was an answer at all."""

from typing import ClassVar

import numpy as np

from recaudit.attacks import Attack, Cause
from recaudit.data import Evidence, Floats


class Response(Attack):
    """Did the user get an error, no list or a short one?"""

    cause: ClassVar[Cause] = Cause(
        "errors-for-strangers",
        "Users whom the model does not know are refused or cut short.",
        "Answer every user with a list of the same length, known to the model or not.",
    )

    def score(self, evidence: Evidence) -> Floats:
        return evidence.lists.lengths.astype(np.float64)
