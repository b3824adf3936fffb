"""An audit as a test."""

from os import PathLike

from recaudit.auditing.results import Scope
from recaudit.errors import InputError
from recaudit.report.model import Report
from recaudit.report.summary import summary_lines


def assert_passes(report: Report | str | PathLike[str], *, scope: Scope = "lists") -> None:
    """Fail, with the report's summary, unless the verdict is ``pass`` in at least this scope.

    ``report`` may be the path of a saved one. An inconclusive audit does not pass.
    """
    __tracebackhide__ = True
    if scope not in ("lists", "queries"):
        raise InputError(f"There is no scope {scope!r}. Choose 'lists' or 'queries'.")
    if not isinstance(report, Report):
        report = Report.load(report)
    if report.verdict != "pass":
        raise AssertionError("\n".join(summary_lines(report)))
    if scope == "queries" and report.scope != scope:
        lines = [
            "The audit passed on lists alone: no history was answered.",
            *summary_lines(report),
        ]
        raise AssertionError("\n".join(lines))
