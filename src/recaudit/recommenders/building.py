"""Making a model from its name, and reading what its class declares."""

import inspect
from typing import cast

from recaudit.data import Recommender
from recaudit.errors import InputError
from recaudit.registry import RECOMMENDERS


def build(name: str, *, device: str = "auto", **settings: object) -> Recommender:
    """An unfitted model. ``device`` goes only to a model that takes one."""
    factory = RECOMMENDERS[name]
    signature = inspect.signature(factory)
    if "device" in signature.parameters:
        settings["device"] = device
    try:
        signature.bind(**settings)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise InputError(f"The model '{name}' {error}. Its settings are: {known}.") from None
    return cast(Recommender, factory(**settings))


def is_sequential(name: str) -> bool:
    """Whether the model needs histories in time order."""
    return bool(getattr(RECOMMENDERS[name], "sequential", False))


def usual_defences(name: str) -> list[str]:
    """What ``defend`` compares unless it is told otherwise."""
    own = getattr(RECOMMENDERS[name], "usual_defences", ("floor:20", "floor:100"))
    return ["mixed", "randomised", "one-path", *own]


def settings_of(name: str, **settings: object) -> dict[str, str | int | float | bool]:
    """The plain values that ``build`` would use, defaults included and the device left out."""
    parameters = inspect.signature(RECOMMENDERS[name]).parameters
    values = {key: parameter.default for key, parameter in parameters.items()} | settings
    values.pop("device", None)
    return {key: value for key, value in values.items() if isinstance(value, str | int | float)}
