"""What a defence changes: a design, which says how a recommender is fitted and served."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from recaudit.data import Recommender
from recaudit.recommenders.building import build, settings_of

Wrapper = Callable[[Recommender], Recommender]


@dataclass(frozen=True)
class Design:
    model: str
    settings: Mapping[str, object] = field(default_factory=dict)
    """Keyword settings for the model."""
    device: str = "auto"
    wrappers: tuple[Wrapper, ...] = ()
    """Each takes the unfitted model, and returns the one to fit in its place."""
    newcomers: str | None = "popular"
    """A newcomer policy. With ``None``, ids are ignored and everyone is served from a history."""

    @property
    def all_settings(self) -> dict[str, str | int | float | bool]:
        """The model's plain settings, defaults included."""
        return settings_of(self.model, **self.settings)

    def on_one_path(self) -> Design:
        return replace(self, newcomers=None)

    def with_settings(self, **settings: object) -> Design:
        return replace(self, settings={**self.settings, **settings})

    def wrapped(self, wrapper: Wrapper) -> Design:
        return replace(self, wrappers=(*self.wrappers, wrapper))

    def build(self) -> Recommender:
        """An unfitted model. Building is cheap, and is how a design is checked."""
        model = build(self.model, device=self.device, **self.settings)
        for wrapper in self.wrappers:
            model = wrapper(model)
        return model


class Defence(Protocol):
    """Made with the number in ``name:number``, or with nothing.

    The first line of its docstring describes it on the page.
    """

    def apply(self, design: Design) -> Design:
        """The defended design. Raise ``InputError`` for a model that this does not suit."""
