"""The options that the public functions share, checked in one place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from numbers import Integral
from os import PathLike
from typing import Any, Literal, Self

from recaudit import tables
from recaudit.errors import InputError
from recaudit.native import require_live_threads
from recaudit.registry import ATTACKS, load_plugins

PathName = str | PathLike[str]
Plugins = PathName | Sequence[PathName]
Names = str | Sequence[str]
"""A list of names, or text with commas."""
Missing = Literal["fallback", "refusal"]
Time = str | float | date

_ASKED_TOP_N = 100
_LIMITS = {
    "seed": (0, 2**63 - 1),
    "top_n": (1, 10_000),
    "dimensions": (1, 2_000),
    "sample": (1, 10**9),
    "queries": (0, 10_000),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """``recaudit.audit`` documents each."""

    seed: int = 0
    top_n: int | None = None
    dimensions: int = 100
    plugin: Plugins = ()
    user_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    encoding: str | None = None
    fpr: float = 0.01
    max_tpr: float = 0.05
    attacks: Names | None = None
    label: str | None = None
    prior: float = 0.1
    missing: Missing | None = None
    trained_until: Time | None = None
    sample: int = 5_000
    queries: int = 50
    shadow_model: str = "icf"
    device: str = "auto"

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Check the options among a public function's arguments, and load any plug-ins."""
        require_live_threads()
        given = {field.name: arguments.get(field.name) for field in fields(cls)}
        options = cls(**{name: value for name, value in given.items() if value is not None})
        load_plugins(options.plugins)
        options._check()
        return options

    @property
    def plugins(self) -> Sequence[PathName]:
        return [self.plugin] if isinstance(self.plugin, str | PathLike) else self.plugin

    @property
    def layout(self) -> tables.Layout:
        return tables.Layout(self.user_column, self.item_column, self.time_column, self.encoding)

    @property
    def asked_n(self) -> int:
        return self.top_n or _ASKED_TOP_N

    @property
    def attack_names(self) -> list[str] | None:
        """The attacks asked for by name, which may include those that learn."""
        return None if self.attacks is None else names_of(self.attacks)

    def _check(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if (value := getattr(self, name)) is not None:
                require_whole(name, value, least, most)
        for name in ("fpr", "max_tpr", "prior"):
            if not 0 < getattr(self, name) < 1:
                raise InputError(
                    f"{_flag(name)} is {getattr(self, name)}. Give a fraction between 0 and 1, "
                    "such as 0.01 for 1%."
                )
        if self.max_tpr <= self.fpr:
            raise InputError(
                f"--max-tpr ({self.max_tpr}) is not above --fpr ({self.fpr}), which guessing "
                "achieves. Raise --max-tpr."
            )
        if self.missing not in (None, "fallback", "refusal"):
            raise InputError(f"--missing is {self.missing!r}. Give fallback or refusal.")
        if (names := self.attack_names) is not None:
            from recaudit.auditing.learned_attacks import LEARNED

            scorers = [name for name in names if name not in LEARNED]
            if not scorers:
                raise InputError(
                    f"--attacks names no attack. Choose from {', '.join(ATTACKS.names)}."
                )
            for name in scorers:
                ATTACKS[name]


def names_of(given: str | Iterable[str]) -> list[str]:
    """The distinct names in a list, or in text with commas."""
    text = given if isinstance(given, str) else ",".join(given)
    return list(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))


def require_whole(option: str, value: object, least: int = 1, most: int = 10**9) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(
            f"{_flag(option)} is {value!r}. Give a whole number from {least} to {most:,}."
        )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
