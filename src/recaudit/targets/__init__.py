"""Ways to ask a recommender: a Python function, a library's model, or a server."""

from recaudit.targets.adapters import CornacTarget, ImplicitTarget, LensKitTarget, RecToolsTarget
from recaudit.targets.gathering import Gathered, ask_twins, fresh_ids, gather
from recaudit.targets.http.journal import resumed, reused_replies
from recaudit.targets.loading import TargetLike, as_target, with_other_id_type
from recaudit.targets.probing import BudgetedProber
from recaudit.targets.route import Route

__all__ = [
    "BudgetedProber",
    "CornacTarget",
    "Gathered",
    "ImplicitTarget",
    "LensKitTarget",
    "RecToolsTarget",
    "Route",
    "TargetLike",
    "as_target",
    "ask_twins",
    "fresh_ids",
    "gather",
    "resumed",
    "reused_replies",
    "with_other_id_type",
]
