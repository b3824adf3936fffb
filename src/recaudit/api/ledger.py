"""The record of what a run read, set aside and assumed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from recaudit import tables
from recaudit.data import Source

T = TypeVar("T")


class Caveat(NamedTuple):
    code: str
    message: str
    fix: str | None = None
    unmet: Literal["seen", "labels", "access", "everyone"] | None = None
    """The condition of a pass that it leaves unmet."""


@dataclass
class Ledger:
    layout: tables.Layout
    sources: dict[str, Source] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    caveats: list[Caveat] = field(default_factory=list)

    def read(
        self, role: str, reader: Callable[[Any, tables.Layout], tuple[T, Source]], table: Any
    ) -> T:
        value, self.sources[role] = reader(table, self.layout)
        return value

    def name(self, role: str) -> str:
        """How an error names an input."""
        return f"{self.sources[role].name} ({role})" if role in self.sources else "the target"

    def count(self, what: str, number: Any) -> None:
        if number:
            self.counts[what] = self.counts.get(what, 0) + int(number)

    def note_resumed(self, replies: int) -> None:
        if replies:
            message = (
                f"The run was resumed: {replies:,} replies come from an unfinished one. Some were "
                "asked for again, and the server had not changed."
            )
            self.caveats.append(Caveat("resumed", message))

    def lines(self) -> list[str]:
        """For commands that write no report."""
        skipped = {
            f"{source.name}, {reason}": number
            for source in self.sources.values()
            for reason, number in source.skipped.items()
        }
        counted = [f"{what}: {number:,}" for what, number in (skipped | self.counts).items()]
        return [*counted, *(caveat.message for caveat in self.caveats)]
