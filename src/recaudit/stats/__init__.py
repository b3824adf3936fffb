"""ROC curves and intervals, as pure functions of scores."""

from recaudit.stats.proportions import ONE_SIDED_ERROR, Estimate, proportion
from recaudit.stats.roc import Roc, non_members_needed

__all__ = ["ONE_SIDED_ERROR", "Estimate", "Roc", "non_members_needed", "proportion"]
