"""Defences as they are written: ``name``, ``name:number``, or several joined by ``+``."""

import inspect
from typing import Protocol

from recaudit.errors import InputError
from recaudit.registry import DEFENCES
from recaudit.serving.design import Design

UNDEFENDED = "none"
_LARGEST = 1e6


class Defence(Protocol):
    """Made with the number in ``name:number``, or with nothing.

    The first line of its docstring describes it on the page.
    """

    def apply(self, design: Design) -> Design:
        """The defended design. Raise ``InputError`` for a model that this does not suit."""


def defended(design: Design, text: str) -> Design:
    """Apply each defence in turn, and refuse a result that cannot be built."""
    for defence in _parse(text):
        design = defence.apply(design)
        if not isinstance(design, Design):
            raise InputError(f"{type(defence).__name__}.apply gave no design. Return one.")
    design.build()
    return design


def description(name: str) -> str:
    return (inspect.getdoc(DEFENCES[name]) or "").partition("\n")[0]


def names_in(text: str) -> list[str]:
    return [part.partition(":")[0].strip() for part in text.split("+")]


def _parse(text: str) -> list[Defence]:
    defences = []
    for name, part in zip(names_in(text), text.split("+"), strict=True):
        factory = DEFENCES[name]
        try:
            numbers = [float(number) for number in part.split(":")[1:]]
            inspect.signature(factory).bind(*numbers)
        except (ValueError, TypeError):
            usage = ":".join([name, *map(str.upper, inspect.signature(factory).parameters)])
            raise InputError(f"The defence {part!r} is miswritten. Write it as {usage}.") from None
        defences.append(factory(*numbers))
    return defences


def require_within(name: str, value: float, least: float, most: float = _LARGEST) -> None:
    if not least <= value <= most:
        raise InputError(
            f"The defence '{name}' cannot take {value:g}. Give a number from {least:g} to "
            f"{most:,.0f}."
        )


def require_count(name: str, value: float) -> None:
    require_within(name, value, 1)
    if value != int(value):
        raise InputError(f"The defence '{name}' cannot take {value:g}. Give a whole number.")
