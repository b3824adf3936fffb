"""A run's files: tables, the paper's Figures 2 and 3, and a page that lists every departure."""

import platform
import re
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np
import polars as pl
import polars.selectors as cs
from markupsafe import Markup

from recaudit.data import Flags, Floats
from recaudit.experiments.reproduce import paper
from recaudit.experiments.reproduce.lab import Lab, SettingName
from recaudit.experiments.reproduce.measuring import Measurements, Row
from recaudit.experiments.reproduce.outcome import Reproduction
from recaudit.experiments.reproduce.plan import CellName, Plan
from recaudit.native import thread_count
from recaudit.registry import ATTACKS, RECOMMENDERS
from recaudit.report.pages import BLUE, FAINT, MUTED, ORANGE, chart, render
from recaudit.tables import write_files

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTABLE_GAP = 0.05
_PROTOCOL = (
    "Users are split afresh by the seed, so the groups are not the paper's.",
    "Items are held out from every user before the groups are drawn, so that members' and "
    "non-members' histories are alike. ICF and NCF hold out a tenth of each history: at least "
    "one item and at most five.",
    "Item vectors leave out any auxiliary user who has exactly a target user's items.",
    "An item that a user has several times counts once.",
    "Non-members get the items most popular among members, in order. The paper's ICF and NCF "
    "draw from those with replacement, and its sequential models count popularity among "
    "non-members.",
    "Recommenders offer only items that some member has.",
    "The cold-start list is what an empty account gets; the paper's code takes the most popular "
    "items that have vectors. Distances are compared directly, with no constant added for "
    "non-members.",
    "A user with no item vector in their history or list stays in, and is called a non-member.",
)


def write_all(
    folder: Path, found: Reproduction, measured: Measurements, lab: Lab, plan: Plan
) -> None:
    distributions = {
        f"scores-{system.dataset}-{system.model}": score_distribution(system, *scored)
        for system, scored in measured.scores.items()
    }
    ablations = {
        f"ablation-{varied}": ablation(varied, found.ablations)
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
        blank = {key: row[key] for key in keys} | dict.fromkeys(get_args(SettingName))
        rows.setdefault(tuple(row[key] for key in keys), blank)[row["setting"]] = row
    return list(rows.values())


def score_distribution(system: CellName, scores: Floats, is_member: Flags) -> Markup:
    scored = np.isfinite(scores)
    edges = np.histogram_bin_edges(scores[scored], 40)

    def draw(axes: "Axes") -> None:
        for label, group, colour, dashes in (
            ("Members", is_member, ORANGE, "-"),
            ("Non-members", ~is_member, BLUE, "--"),
        ):
            counts = np.histogram(scores[group & scored], edges)[0]
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.2)
            axes.stairs(counts, edges, color=colour, linestyle=dashes, label=label)
        axes.axvline(0, ymax=0.85, color=MUTED, linestyle=":")
        axes.set(xlabel=f"Score: {system.model} on {system.dataset}", ylabel="Users")
        axes.set_ylim(0, axes.get_ylim()[1] * 1.2)
        axes.locator_params(nbins=5)
        axes.legend(loc="upper center", ncols=2, fontsize=10, borderaxespad=0)

    return chart(f"Shadow-free scores against {system.model} on {system.dataset}", draw, height=2.9)


def ablation(varied: str, ablations: pl.DataFrame) -> Markup:
    """Accuracy against one setting: the paper's cell in colour, and the others behind it."""
    dataset, model, floor = paper.ABLATIONS[varied]
    curves = (
        ablations.filter(varied=varied)
        .group_by("dataset", "target", "value", maintain_order=True)
        .agg(pl.mean("accuracy"))
        .partition_by("dataset", "target", as_dict=True)
    )

    def draw(axes: "Axes") -> None:
        lines = {}
        for system, curve in curves.items():
            points = curve["value"].to_numpy(), curve["accuracy"].to_numpy()
            if system == (dataset, model):
                lines[f"{model} on {dataset}"] = axes.plot(*points, "o-", color=ORANGE, zorder=3)[0]
                lines["Its floor in the paper"] = axes.axhline(floor, color=BLUE, linestyle="--")
            else:
                lines["Other cells"] = axes.plot(*points, color=FAINT, linewidth=1)[0]
        axes.set(xlabel=paper.VARIED[varied].removeprefix("the ").capitalize(), ylabel="Accuracy")
        axes.set_ylim(min(0.45, axes.get_ylim()[0]) - 0.15, 1.02)
        axes.legend(lines.values(), lines.keys(), loc="lower right", fontsize=9)

    return chart(f"Shadow-free accuracy against {paper.VARIED[varied]}", draw)


def departures(lab: Lab, plan: Plan) -> dict[str, list[str]]:
    """Sentences, by the part of the experiment that they concern."""
    found = {"Protocol": list(_PROTOCOL), "Item vectors": []}
    if lab.top_n != 100:
        found["Protocol"].append(f"Lists hold {lab.top_n} items, not 100.")
    if lab.vectors != "sgd":
        found["Item vectors"].append(
            f"They come from recaudit's '{lab.vectors}' method. --vectors sgd gives the paper's "
            "factorisation by per-example SGD."
        )
    if lab.dimensions != 100:
        found["Item vectors"].append(f"They have {lab.dimensions} dimensions, not 100.")
    parts = {system.model: RECOMMENDERS[system.model] for system in plan.systems}
    parts |= {baseline.attack: ATTACKS[baseline.attack] for baseline in plan.baselines}
    for name, part in parts.items():
        overridden = lab.settings.get(name, {}).items()
        found[name] = [
            *getattr(part, "departures", ()),
            *(f"This run sets {setting} to {value}." for setting, value in overridden),
        ]
    return {part: sentences for part, sentences in found.items() if sentences}
