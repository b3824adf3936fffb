"""Train a built-in recommender on a data set, serve it, and audit it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from recaudit import tables
from recaudit.api.options import AuditOptions, PathName, require_whole
from recaudit.api.reporting import Outputs
from recaudit.defences import Design
from recaudit.defences.naming import UNDEFENDED, defended
from recaudit.errors import InputError
from recaudit.experiments.setting import Setting
from recaudit.experiments.simulation import Simulation
from recaudit.report.model import Report
from recaudit.serving.policies import parse_policy

_FILES = {
    name: f"{name.replace('_', '-')}.parquet"
    for name in ("histories", "members", "auxiliary", "recommendations", "cold_start")
}
_ONLY_OF_AUDIT = ("missing", "sample", "trained_until")


def simulate(
    data: tables.Table,
    *,
    model: str = "icf",
    out: PathName | None = None,
    newcomers: str | None = None,
    defence: str = UNDEFENDED,
    min_interactions: int = 5,
    min_user_interactions: int | None = None,
    paper: bool = False,
    device: str = "auto",
    attributes: tables.Table | None = None,
    friends: tables.Table | None = None,
    erased: Any = None,
    markdown: PathName | None = None,
    user_scores: PathName | None = None,
    **audit_options: Any,
) -> Report:
    """Filter and split ``data`` as the paper does, train ``model`` on the members, and audit it.

    ``out`` receives the report and the tables that were audited. ``erased`` users are trained on
    and then lose their accounts, while the model stays as it is. ``newcomers`` is "popular"
    unless the ``defence`` serves them in another way.
    """
    options = AuditOptions.of(audit_options | {"device": device})
    for name in _ONLY_OF_AUDIT:
        if audit_options.get(name) is not None:
            raise InputError(f"simulate has no use for audit's option '{name}'. Leave it out.")
    setting = Setting.paper(model) if paper else Setting(model)
    # An unknown model, device or defence is refused before any reading.
    design = defended(Design(model, setting.options, device), defence)
    require_whole("min_interactions", min_interactions)
    _check(newcomers or "popular", {"attributes": attributes, "friends": friends})
    outputs = Outputs(out, markdown, user_scores)
    outputs.check([data, attributes, friends, erased, *options.plugins], _FILES.values())
    if out is not None:
        tables.check_same_set([Path(out, name) for name in _FILES.values()])
    simulation = Simulation(
        data,
        setting,
        options,
        min_interactions,
        attributes,
        friends,
        erased,
        min_user_interactions,
        design,
    )
    report, scores, frames = simulation.audited(newcomers or design.newcomers)
    settings = report.settings | {"paper": paper, "defence": defence}
    report = report.model_copy(update={"settings": settings})
    outputs.write(report, scores, {_FILES[name]: frame for name, frame in frames.items()})
    return report


def _check(newcomers: str, side_tables: dict[str, Any]) -> None:
    """Refuse what would otherwise be found only after training."""
    policy, _ = parse_policy(newcomers)
    if policy in side_tables and side_tables[policy] is None:
        raise InputError(f"--newcomers {policy} needs each user's {policy}. Give --{policy} FILE.")
