"""Ways to ask a recommender: a Python function, a library's model, or a server."""

from recaudit.targets.adapters import CornacTarget, ImplicitTarget, LensKitTarget, RecToolsTarget
from recaudit.targets.fresh import fresh_ids
from recaudit.targets.gathering import Gathered, ask_twins, gather
from recaudit.targets.loading import TargetLike, as_target
from recaudit.targets.probing import BudgetedProber, open_prober
from recaudit.targets.resuming import resumable

__all__ = [
    "BudgetedProber",
    "CornacTarget",
    "Gathered",
    "ImplicitTarget",
    "LensKitTarget",
    "RecToolsTarget",
    "TargetLike",
    "as_target",
    "ask_twins",
    "fresh_ids",
    "gather",
    "open_prober",
    "resumable",
]
