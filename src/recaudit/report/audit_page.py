"""report.html."""

from typing import TYPE_CHECKING

from recaudit.report import figures
from recaudit.report.charts import featured_attacks, roc_chart, score_chart
from recaudit.report.pages import render
from recaudit.report.wording import tpr_in_words, word

if TYPE_CHECKING:
    from recaudit.report.model import Report


def audit_page(report: "Report") -> str:
    featured = featured_attacks(report)
    rates = {rate.fpr for attack in report.attacks.values() for rate in attack.tpr_at_fpr}
    return render(
        "audit.html",
        report=report,
        words=word(report),
        tpr_in_words=tpr_in_words,
        featured=featured,
        colours=figures,
        fprs=sorted(rates),
        roc_chart=roc_chart(report),
        score_charts={name: score_chart(name, report.attacks[name]) for name in featured},
    )
