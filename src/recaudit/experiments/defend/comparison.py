"""Which candidate to recommend and how to say why, and the comparison that is handed back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from recaudit import tables
from recaudit.auditing.judging import USERS_TO_PASS
from recaudit.auditing.numbers import exact_percent, percent, whole
from recaudit.experiments.defend.page import page, summary_lines
from recaudit.experiments.defend.results import Entry, Standings
from recaudit.report.wording import verdict_with_scope

FILES = "defences.json", "defences.html"


class Comparison(Standings):
    """Leak against quality for each candidate. It holds no user ids."""

    def save(self, out: str | PathLike[str]) -> None:
        """Write defences.json and defences.html into a folder, both or neither."""
        texts = f"{self.model_dump_json(indent=2)}\n", self.to_html()
        tables.write_files(
            {Path(out, name): text.encode() for name, text in zip(FILES, texts, strict=True)}
        )

    def to_html(self) -> str:
        """The text of defences.html."""
        return page(self)

    def summary_lines(self) -> list[str]:
        """What the command prints."""
        return summary_lines(self)

    def __repr__(self) -> str:
        return f"<Comparison on {self.label!r}: recommended {self.recommended!r}>"

    __str__ = __repr__


@dataclass(frozen=True)
class Choice:
    recommended: str | None
    best: str
    reason: str


def by_quality(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (-entry.ndcg_at_10, -entry.ndcg_at_10_newcomers))


def choose(entries: Sequence[Entry], max_tpr: float) -> Choice:
    ranked = by_quality(entries)
    # Halfway to the limit is about where a few thousand users a group are enough to pass.
    promising = [
        entry
        for entry in ranked
        if entry.verdict != "fail" and entry.worst.tpr.value <= (entry.worst.fpr + max_tpr) / 2
    ]
    winner = next((entry for entry in ranked if entry.confirming and entry.verdict == "pass"), None)
    if winner is None:
        best = (promising or [min(ranked, key=lambda entry: entry.worst.tpr.value)])[0]
        reason = f"{_obstacle(entries)} The best candidate is {best.name}: {_leak(best, max_tpr)}"
        return Choice(None, best.name, reason)
    reason = (
        f"Of the candidates that pass on both sets of users, {winner.name} serves members best. "
        f"{_leak(winner, max_tpr)}"
    )
    if promising and promising[0].ndcg_at_10 > winner.ndcg_at_10:
        reason += (
            f" {promising[0].name} serves them better and leaked little, but more users are "
            f"needed to clear it. {_leak(promising[0], max_tpr)}"
        )
    return Choice(winner.name, winner.name, reason)


def _obstacle(entries: Sequence[Entry]) -> str:
    if tried := [entry.name for entry in entries if entry.confirming]:
        return f"What passed on the first set of users ({', '.join(tried)}) was not confirmed."
    if all(entry.verdict == "fail" for entry in entries):
        return "Every candidate fails."
    users = min(min(e.choosing.users.members, e.choosing.users.non_members) for e in entries)
    needed = round(USERS_TO_PASS / entries[0].worst.fpr)
    if users < needed:
        return (
            f"No candidate passes, and the sample is too small: it has {whole(users)} users a "
            f"group, and even a perfect defence needs about {whole(needed)}."
        )
    return f"No candidate passes with {whole(users)} users a group; more might settle it."


def _leak(entry: Entry, max_tpr: float) -> str:
    tpr = entry.worst.tpr
    return (
        f"{verdict_with_scope(entry.verdict, entry.scope)}, with {percent(tpr.value, max_tpr)} of "
        f"members identified (at most {percent(tpr.high, max_tpr)}) while "
        f"{exact_percent(entry.worst.fpr)} of non-members are wrongly flagged."
    )
