"""A comparison as a page, a chart and lines for a terminal."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from recaudit.auditing.numbers import exact_percent, percent
from recaudit.auditing.results import Verdict
from recaudit.experiments.defend.results import Measurement, Rating, Ratio, Standings
from recaudit.report.pages import AMBER, GREEN, INK, MUTED, ORANGE, chart, render
from recaudit.report.wording import NO_PROOF, verdict_with_scope

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKS: dict[Verdict, tuple[str, str, str]] = {
    "pass": (GREEN, "o", "●"),
    "inconclusive": (AMBER, "D", "◆"),
    "fail": (ORANGE, "s", "■"),
}
_TICKS = (0.0001, 0.001, 0.01, 0.1, 1)
_CROWDED = (0.05, 0.045)
"""Shares of the axes' width and height within which two labels would overlap."""


def page(comparison: Standings) -> str:
    return render(
        "defences.html",
        package="recaudit.experiments.defend",
        comparison=comparison,
        best=comparison[comparison.best],
        charts={group: leak_chart(comparison, group) for group in ("members", "newcomers")},
        marks=_MARKS,
        heading=verdict_with_scope,
        share=share,
        no_proof=NO_PROOF,
    )


def summary_lines(comparison: Standings) -> list[str]:
    width = max(len(entry.name) for entry in comparison.defences)
    lines = [
        f"{'':{width}}  {'TPR':>6}  NDCG@10 for members, newcomers",
        *(
            f"{entry.name:{width}}  {percent(entry.worst.tpr.value, comparison.max_tpr):>6}  "
            f"{entry.ndcg_at_10:.4f}  {entry.ndcg_at_10_newcomers:.4f}  "
            f"{verdict_with_scope(entry.verdict, entry.scope)}"
            for entry in comparison.defences
        ),
    ]
    recommended = comparison.recommended
    return [*lines, f"Recommended: {recommended}." if recommended else "Nothing is recommended.",
            comparison.reason]  # fmt: skip


def share(ratio: Ratio) -> str:
    return f"{ratio.value:.0%} ({ratio.low:.0%} to {ratio.high:.0%})"


def leak_chart(comparison: Standings, group: str) -> Markup:
    """Candidates are numbered as in the table, since their names are too long for a chart."""
    floor = comparison.fpr / 2
    measured = [entry.choosing for entry in comparison.defences]
    ratings: list[Rating] = [getattr(measurement, group) for measurement in measured]
    widest = 1.08 * max(0.001, *(rating.ndcg_at_10.high for rating in ratings))

    def draw(axes: "Axes") -> None:
        axes.set(yscale="log", ylim=(floor, 1.6), xlim=(0, widest))
        ticks = [tick for tick in _TICKS if tick >= floor]
        axes.set_yticks(ticks, [exact_percent(tick) for tick in ticks])
        axes.set_yticks([], minor=True)
        axes.locator_params(axis="x", nbins=5)
        axes.set(xlabel=f"NDCG@10 for {group}", ylabel="Members identified")
        axes.axhline(comparison.max_tpr, color=INK, linewidth=1, linestyle="--")
        axes.axhline(comparison.fpr, color=MUTED, linewidth=1.2, linestyle=":")
        points = [_point(axes, m, r, floor) for m, r in zip(measured, ratings, strict=True)]
        _number(axes, points)

    return chart(f"{comparison.label}: leak against NDCG@10 for {group}", draw, height=3.9)


def _point(
    axes: "Axes", measured: Measurement, rating: Rating, floor: float
) -> tuple[float, float]:
    colour, marker, _ = _MARKS[measured.verdict]
    quality, leak = rating.ndcg_at_10, measured.worst.tpr
    height = max(leak.value, floor)
    bars = {"color": colour, "linewidth": 1, "alpha": 0.45}
    axes.hlines(height, quality.low, quality.high, **bars)  # type: ignore[arg-type]
    axes.vlines(quality.value, max(leak.low, floor), max(leak.high, floor), **bars)  # type: ignore[arg-type]
    axes.plot(quality.value, height, marker, color=colour, markersize=5.5, clip_on=False)
    return quality.value, height


def _number(axes: "Axes", points: list[tuple[float, float]]) -> None:
    """Points too close for a label each share one."""
    to_shares = axes.transData + axes.transAxes.inverted()
    labels: dict[tuple[float, float], list[int]] = {}
    for number, (x, y) in enumerate(to_shares.transform(points), 1):
        near = (
            at for at in labels if abs(at[0] - x) < _CROWDED[0] and abs(at[1] - y) < _CROWDED[1]
        )
        labels.setdefault(next(near, (x, y)), []).append(number)
    for at, numbers in labels.items():
        axes.annotate(
            ",".join(map(str, numbers)),
            at,
            (0, 5),
            xycoords="axes fraction",
            textcoords="offset points",
            horizontalalignment="center",
            fontsize=9,
        )
