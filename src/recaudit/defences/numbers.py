"""Checks on the number in ``name:number``."""

from recaudit.errors import InputError

_LARGEST = 1e6


def require_within(name: str, value: float, least: float, most: float = _LARGEST) -> None:
    if not least <= value <= most:
        raise InputError(
            f"The defence '{name}' cannot take {value:g}. Give a number from {least:g} to "
            f"{most:,.0f}."
        )


def require_whole(name: str, value: float) -> None:
    require_within(name, value, 1)
    if value != int(value):
        raise InputError(f"The defence '{name}' cannot take {value:g}. Give a whole number.")
