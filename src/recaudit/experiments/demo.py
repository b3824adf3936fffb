"""A whole audit that needs no data, no network and no PyTorch."""

from typing import Any

from recaudit.api.options import AuditOptions, PathName
from recaudit.experiments.shop import synthetic_shop
from recaudit.experiments.simulate import simulate
from recaudit.report.model import Report


def demo(out: PathName | None = None, seed: int = 0, **audit_options: Any) -> Report:
    """``simulate`` on a synthetic shop whose recommender shows popular items to newcomers."""
    audit_options["label"] = audit_options.get("label") or "Demo shop (synthetic data)"
    checked_seed = AuditOptions.of({"seed": seed}).seed
    return simulate(synthetic_shop(seed=checked_seed), out=out, seed=checked_seed, **audit_options)
