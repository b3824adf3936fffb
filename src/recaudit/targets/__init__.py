"""Ways to ask a recommender: a Python function, a library's model, or a server."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from recaudit.data import Target
from recaudit.errors import InputError
from recaudit.targets.adapters import CornacTarget, ImplicitTarget, LensKitTarget, RecToolsTarget
from recaudit.targets.function import FunctionTarget

__all__ = ["CornacTarget", "ImplicitTarget", "LensKitTarget", "RecToolsTarget", "as_target"]

TargetLike = Target | Callable[..., Any] | str | PathLike[str]


def as_target(value: TargetLike) -> Target:
    """A target from a ``Target``, a function, or the path of a TOML target file."""
    if isinstance(value, Target):
        return value
    if isinstance(value, str | PathLike):
        from recaudit.targets.http.target import HttpTarget

        return HttpTarget.from_file(Path(value))
    if callable(value):
        return FunctionTarget(value)
    raise InputError(
        f"A {type(value).__name__} is not a target. Pass a function, the path of a target file, "
        "or a model wrapped by an adapter from recaudit.targets."
    )
