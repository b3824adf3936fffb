"""Writing a run's tables, figures and page."""

import platform
import re
from pathlib import Path

import polars as pl
import polars.selectors as cs

from recaudit.experiments.reproduce import figures, paper
from recaudit.experiments.reproduce.departures import departures
from recaudit.experiments.reproduce.lab import Lab
from recaudit.experiments.reproduce.measuring import Measurements, Row
from recaudit.experiments.reproduce.outcome import Reproduction
from recaudit.experiments.reproduce.plan import Plan
from recaudit.report.pages import render
from recaudit.tables import write_files
from recaudit.threads import thread_count

_NOTABLE_GAP = 0.05


def write_all(
    folder: Path, found: Reproduction, measured: Measurements, lab: Lab, plan: Plan
) -> None:
    distributions = {
        f"scores-{system.dataset}-{system.model}": figures.score_distribution(system, *scored)
        for system, scored in measured.scores.items()
    }
    ablations = {
        f"ablation-{varied}": figures.ablation(varied, found.ablations)
        for varied in found.ablations["varied"].unique(maintain_order=True)
    }
    page = render(
        "reproduce.html",
        package="recaudit.experiments.reproduce",
        found=found,
        lab=lab,
        rates=paper.RATES,
        notable_gap=_NOTABLE_GAP,
        seeds=found.quality["seed"].unique().sort().to_list(),
        paper_cells=len(paper.published()),
        machine=f"{platform.system()} on {platform.machine()}, {thread_count()} threads",
        cells=_over_seeds(found.results, *paper.CELL),
        timings=_over_seeds(found.timings, "attack"),
        quality=_over_seeds(found.quality, "dataset", "target"),
        comparison=_side_by_side(found.comparison),
        distributions=distributions.values(),
        ablations=ablations.values(),
        departures=departures(lab, plan),
        left_out=sorted(plan.left_out),
    )
    texts = {"report.html": page} | {
        re.sub(r"[^\w.-]", "_", name) + ".svg": drawing
        for name, drawing in (distributions | ablations).items()
    }
    write_files(
        {folder / name: text.encode() for name, text in texts.items()}
        | {folder / f"{name}.csv": table for name, table in found.tables().items()}
    )


def _over_seeds(table: pl.DataFrame, *keys: str) -> list[Row]:
    """Each figure's mean, and under ``NAME_sd`` its standard deviation."""
    grouped = table.group_by(keys, maintain_order=True)
    return grouped.agg(cs.float().mean(), cs.float().std().name.suffix("_sd")).to_dicts()


def _side_by_side(comparison: pl.DataFrame) -> list[Row]:
    """For each system and each of the attacks that need no shadow, a row for each setting."""
    keys = "dataset", "target", "attack"
    rows: dict[tuple[str, ...], Row] = {}
    for row in _over_seeds(comparison.filter(pl.col("shadow_model").is_null()), *keys, "setting"):
        blank = {key: row[key] for key in keys} | {"paper": None, "usual": None}
        rows.setdefault(tuple(row[key] for key in keys), blank)[row["setting"]] = row
    return list(rows.values())
