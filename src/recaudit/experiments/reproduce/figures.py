"""The paper's Figures 2 and 3. Each carries its own legend, since it is also saved alone."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from markupsafe import Markup

from recaudit.data import Flags, Floats
from recaudit.experiments.reproduce import paper
from recaudit.experiments.reproduce.plan import System
from recaudit.report.figures import BLUE, FAINT, MUTED, ORANGE, chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def score_distribution(system: System, scores: Floats, is_member: Flags) -> Markup:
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
