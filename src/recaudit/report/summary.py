"""The report in a few lines, for a terminal or a pull request."""

import re

from recaudit.auditing.findings import Finding
from recaudit.auditing.numbers import decimal, exact_percent
from recaudit.progress import one_line
from recaudit.report.content import Content
from recaudit.report.wording import tpr_in_words, word


def summary_lines(report: Content) -> list[str]:
    """Unwrapped lines of plain text."""
    words = word(report)
    rows = [[one_line(cell) for cell in row] for row in _attack_rows(report)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        f"{report.label}: {words.heading}",
        words.answer,
        *(line for heading, finding in words.obstacles for line in _lines(finding, heading)),
        words.evidence,
        words.judged,
        *([words.untried] if words.untried else []),
        "",
        *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        "",
        *(line for finding in words.findings for line in _lines(finding)),
        *([f"Deletion check: {words.deletion}"] if words.deletion else []),
        *([words.no_proof] if report.verdict == "pass" else []),
    ]
    return [one_line(line) for line in (lines if lines[-1] else lines[:-1])]


def markdown(report: Content) -> str:
    words = word(report)
    header, *rows = _attack_rows(report)
    table = [
        _table_row(header),
        "| --- | --- | --- |",
        *(_table_row([_code(name), *figures]) for name, *figures in rows),
    ]
    blocks = [
        f"### Membership audit of {_code(report.label)}: {words.heading}",
        f"**{words.answer}** {_text(words.evidence)} {words.judged}",
        "\n".join(_item(finding, heading) for heading, finding in words.obstacles),
        words.untried and f"> {words.untried}",
        "\n".join(table),
        "\n".join(map(_item, words.findings)),
        words.deletion and f"**Deletion check:** {_text(words.deletion)}",
        f"{words.attacker_holds} {words.no_proof}",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _attack_rows(report: Content) -> list[list[str]]:
    header = ["Attack", "AUC", f"TPR at {exact_percent(report.worst.fpr)} FPR"]
    return [
        header,
        *(
            [name, decimal(attack.auc.value), _tpr(name, report)]
            for name, attack in report.attacks.items()
        ),
    ]


def _tpr(name: str, report: Content) -> str:
    figure, notes = tpr_in_words(report, name, report.worst.fpr)
    return f"{figure} ({'; '.join(notes)})" if notes else figure


def _finding(finding: Finding, heading: str | None) -> str:
    return f"{heading or finding.kind.capitalize()} ({finding.code}): {finding.message}"


def _lines(finding: Finding, heading: str | None = None) -> list[str]:
    return [_finding(finding, heading), *([f"  Fix: {finding.fix}"] if finding.fix else [])]


def _item(finding: Finding, heading: str | None = None) -> str:
    fix = f" **Fix:** {_text(finding.fix)}" if finding.fix else ""
    return f"- {_text(_finding(finding, heading))}{fix}"


def _table_row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _code(text: str) -> str:
    """A code span, in which GitHub makes no links, mentions or emoji either."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {one_line(text)} {fence}"


def _text(text: str) -> str:
    """Prose in which any word that could be markup, a link or a mention is set as code."""
    return " ".join(
        _code(part) if re.search(r"[\\`*_\[\]<>|~&$@#]|:\S|www\.", part, re.IGNORECASE) else part
        for part in one_line(text).split()
    )
