"""Joining an assessment with the record of how it was made, and writing the result."""

import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import polars as pl

from recaudit import tables
from recaudit.api.case import Case
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions, PathName
from recaudit.attacks.suite import Suite
from recaudit.auditing.results import Assessment
from recaudit.data import Target
from recaudit.report.model import FILES, Report

_LIBRARIES = ("recaudit", "numpy", "scipy", "numba", "polars", "scikit-learn")


@dataclass(frozen=True)
class Outputs:
    """Where an audit's files go. They are written all together, or not at all."""

    out: PathName | None
    markdown: PathName | None
    user_scores: PathName | None

    def check(self, inputs: Iterable[object], more: Iterable[str] = ()) -> None:
        """``more`` names further files in ``out``."""
        tables.check_table_path(self.user_scores)
        inside = [] if self.out is None else [Path(self.out, name) for name in (*FILES, *more)]
        tables.check_outputs([*inside, self.markdown, self.user_scores], inputs)

    def write(
        self, report: Report, scores: pl.DataFrame, more: Mapping[str, pl.DataFrame] | None = None
    ) -> None:
        files: dict[Path, tables.Content] = {}
        if self.out is not None:
            files |= report.files(self.out)
            files |= {Path(self.out, name): frame for name, frame in (more or {}).items()}
        if self.markdown is not None:
            files[Path(self.markdown)] = report.to_markdown().encode()
        if self.user_scores is not None:
            files[Path(self.user_scores)] = scores
        tables.write_files(files)


def build_report(
    assessment: Assessment,
    suite: Suite,
    case: Case,
    target: Target | None,
    options: AuditOptions,
    ledger: Ledger,
) -> Report:
    learned_from = "auxiliary" if case.knowledge.has_auxiliary else "histories"
    settings: dict[str, str | float | None] = {
        "seed": options.seed,
        "top_n": options.top_n or int(case.knowledge.sample.lists.lengths.max()),
        "dimensions": case.knowledge.vectors.dimensions,
        "vectors": "given" if "item-vectors" in ledger.sources else f"SVD of the {learned_from}",
        "cold_start": "estimated" if case.cold_start_estimated else "given",
        "fpr": options.fpr,
        "max_tpr": options.max_tpr,
        "missing": options.missing,
        "trained_until": None if options.trained_until is None else str(options.trained_until),
    }
    if target is not None:
        settings |= {"target": type(target).__name__, "queries": options.queries}
    return Report(
        **dict(assessment),
        label=options.label or "Unnamed recommender",
        not_run=suite.not_run,
        counts=ledger.counts,
        inputs=ledger.sources,
        settings={name: value for name, value in settings.items() if value is not None},
        versions={"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
    )
