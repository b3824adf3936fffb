"""Defences as they are written: ``name``, ``name:number``, or several joined by ``+``."""

import inspect

from recaudit.defences.design import Defence, Design
from recaudit.errors import InputError
from recaudit.registry import DEFENCES

UNDEFENDED = "none"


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
