"""Whatever was passed as ``target``, as a ``Target``."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from recaudit.data import Interactions, Target, Vocabulary
from recaudit.data.vocabulary import are_integers
from recaudit.errors import InputError
from recaudit.targets.function import FunctionTarget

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


def with_other_id_type(target: Target, users: Interactions) -> tuple[Target, Interactions] | None:
    """The same target and users, with numbers sent as text or the reverse, if that can be done."""
    if isinstance(target, FunctionTarget):
        people, items = (
            Vocabulary(ids.labels, not ids.numeric and are_integers(ids.labels))
            for ids in (users.users, users.items)
        )
        if (people.numeric, items.numeric) != (users.users.numeric, users.items.numeric):
            return target, replace(users, users=people, items=items)
    other = getattr(target, "with_other_id_type", lambda: None)()
    return None if other is None else (other, users)
