"""An attack of one's own that submits histories to the recommender.

recaudit simulate purchases.csv --plugin examples/probing_attack.py \
    --model icf --newcomers history --out out
"""

import numpy as np

from recaudit import register_attack
from recaudit.attacks import Attack, Cause, Share


@register_attack("second-half")
class SecondHalf(Attack):
    """Submits the first half of a history, and counts the rare items of the rest that come back."""

    needs = ("queries",)
    share = Share(fixed=1)
    cause = Cause(
        code="completes-histories",
        summary="Half of a member's history brings back rare items of the other half.",
        fix="Require several users behind each recommendation.",
    )

    def __init__(self, knowledge):
        self.prober = knowledge.prober
        self.rarity = 1 / np.sqrt(1 + knowledge.background.item_counts())

    def score(self, evidence):
        first = evidence.histories.first_halves()
        rest = evidence.histories.without(first)
        replies = self.prober.ask(evidence.users, first)
        return rest.means((replies.find(rest) >= 0) * self.rarity[rest.items])
