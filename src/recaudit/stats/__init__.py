"""ROC curves and intervals, as pure functions of scores."""

from recaudit.stats.proportions import Bounded, proportion
from recaudit.stats.roc import Roc, non_members_needed

__all__ = ["Bounded", "Roc", "non_members_needed", "proportion"]
