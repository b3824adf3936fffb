"""Making a recommender from its name."""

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


def settings_of(name: str, **settings: object) -> dict[str, str | int | float | bool]:
    """The plain values that ``build`` would use, defaults included and the device left out."""
    parameters = inspect.signature(RECOMMENDERS[name]).parameters
    values = {key: parameter.default for key, parameter in parameters.items()} | settings
    values.pop("device", None)
    return {key: value for key, value in values.items() if isinstance(value, str | int | float)}
