"""report.html and its charts. Names stay out of a chart: the page gives each a legend in HTML."""

import math
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from recaudit.auditing.numbers import exact_percent
from recaudit.auditing.results import AttackResult, Curve
from recaudit.data.arrays import Floats
from recaudit.report import pages
from recaudit.report.content import Content
from recaudit.report.pages import BLUE, FAINT, INK, MUTED, ORANGE, chart, render
from recaudit.report.wording import tpr_in_words, word

if TYPE_CHECKING:
    from matplotlib.axes import Axes


PAPERS_ATTACK = "shadow-free"


def audit_page(report: Content) -> str:
    featured = featured_attacks(report)
    rates = {rate.fpr for attack in report.attacks.values() for rate in attack.tpr_at_fpr}
    return render(
        "audit.html",
        report=report,
        words=word(report),
        tpr_in_words=tpr_in_words,
        featured=featured,
        colours=pages,
        fprs=sorted(rates),
        roc_chart=roc_chart(report),
        score_charts={name: score_chart(name, report.attacks[name]) for name in featured},
    )


def featured_attacks(report: Content) -> dict[str, str]:
    """The attacks that are drawn in colour, each with its colour: the worst, then the paper's."""
    colours = {report.worst.attack: ORANGE}
    colours.setdefault(PAPERS_ATTACK, BLUE)
    return {name: colour for name, colour in colours.items() if name in report.attacks}


def roc_chart(report: Content) -> Markup:
    featured = featured_attacks(report)
    # As far left as the sample can resolve, and always past the limit's marker.
    resolved = min(math.floor(math.log10(max(report.users.non_members, 100))), 4)
    decades = max(resolved, math.ceil(-math.log10(report.worst.fpr / 2)))
    ticks = [10.0**power for power in range(-decades, 1)]
    labelled = ticks[:: -math.ceil(decades / 4)]

    def draw(axes: "Axes") -> None:
        axes.set(xscale="log", yscale="log", xlim=(ticks[0], 1), ylim=(ticks[0], 1.2))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(labelled, [exact_percent(tick) for tick in labelled])
            axis.set_ticks([], minor=True)
        axes.set(xlabel="Non-members wrongly flagged", ylabel="Members identified")
        axes.plot(ticks, ticks, color=MUTED, linewidth=1.5, linestyle=":")
        for name, attack in report.attacks.items():
            worst = name == report.worst.attack
            axes.plot(
                *drawn_points(attack.roc, ticks[0], reverse=worst and report.worst.reversed),
                color=featured.get(name, FAINT),
                linewidth=2.6 if worst else 1.6 if name in featured else 0.9,
                linestyle="--" if name in featured and not worst else "-",
                zorder=3 if worst else 4 if name in featured else 2,
            )
        axes.plot(report.worst.fpr, report.max_tpr, "D", color=INK, markersize=6, zorder=5)

    return chart("ROC curves of the attacks, on logarithmic axes", draw, height=3.9)


def score_chart(name: str, attack: AttackResult) -> Markup | None:
    """None where no user has a score."""
    scores = attack.scores
    if not any(scores.members + scores.non_members):
        return None

    def draw(axes: "Axes") -> None:
        for counts, colour, dashes in (
            (scores.non_members, BLUE, "--"),
            (scores.members, ORANGE, "-"),
        ):
            shares = np.divide(counts, max(sum(counts), 1))
            axes.stairs(shares, scores.edges, fill=True, color=colour, alpha=0.2, linewidth=0)
            axes.stairs(shares, scores.edges, color=colour, linewidth=1.4, linestyle=dashes)
        if attack.threshold is not None:
            axes.axvline(attack.threshold, color=MUTED, linewidth=1.5, linestyle=":")
        axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
        axes.xaxis.set_major_formatter("{x:.4g}")
        axes.yaxis.set_major_formatter(lambda share, _: exact_percent(round(share, 6)))
        axes.set(xlabel="Score", ylabel="Share of the group")

    return chart(f"Scores of members and of non-members under the attack {name}", draw, height=2.9)


def drawn_points(curve: Curve, floor: float, *, reverse: bool) -> tuple[Floats, Floats]:
    fpr, tpr = np.array(curve.fpr), np.array(curve.tpr)
    if reverse:
        fpr, tpr = 1 - fpr[::-1], 1 - tpr[::-1]
    # Tied scores make a straight segment, which log axes bend: it needs points along the way.
    between = np.setdiff1d(np.geomspace(floor, 1, 40), fpr)
    places = np.searchsorted(fpr, between)
    return np.insert(fpr, places, between), np.insert(tpr, places, np.interp(between, fpr, tpr))
