"""The recipe of a built-in or registered model: how it is fitted, and how it is served."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from recaudit import progress
from recaudit.data import Interactions, Recommender, Vocabulary
from recaudit.errors import InputError
from recaudit.recommenders.building import build, is_sequential, settings_of
from recaudit.serving.policies import newcomer_policy
from recaudit.serving.service import Service

Wrapper = Callable[[Recommender], Recommender]


@dataclass(frozen=True)
class Design:
    """How a named model is fitted and served. A defence turns one design into another."""

    model: str
    settings: Mapping[str, object] = field(default_factory=dict)
    """Keyword settings for the model."""
    device: str = "auto"
    wrappers: tuple[Wrapper, ...] = ()
    """Each takes the unfitted model, and returns the one to fit in its place."""
    newcomers: str | None = "popular"
    """A newcomer policy. With ``None``, ids are ignored and everyone is served from a history."""
    members_keep_seen: bool = False
    newcomers_keep_seen: bool = True
    """Whether a policy's lists may hold seen items. The model's own for a newcomer never do."""
    attributes: pl.DataFrame | None = field(default=None, compare=False)
    """Users' attributes, for a policy that serves by them."""

    def __call__(self, members: Interactions, seed: int) -> Service:
        return self.serve(self.fit(members, seed), members, seed)

    @property
    def all_settings(self) -> dict[str, str | int | float | bool]:
        """The model's plain settings, defaults included."""
        return settings_of(self.model, **self.settings)

    def on_one_path(self) -> Design:
        """The design that ignores ids, and serves everyone from their history."""
        return replace(self, newcomers=None)

    def with_settings(self, **settings: object) -> Design:
        """The design with other settings of the model."""
        return replace(self, settings={**self.settings, **settings})

    def wrapped(self, wrapper: Wrapper) -> Design:
        """The design that fits what ``wrapper`` makes of the unfitted model."""
        return replace(self, wrappers=(*self.wrappers, wrapper))

    def build(self) -> Recommender:
        """An unfitted model. Building is cheap, and is how a design is checked."""
        model = build(self.model, device=self.device, **self.settings)
        for wrapper in self.wrappers:
            model = wrapper(model)
        return model

    def check_order(self, data: Interactions, name: str) -> None:
        if is_sequential(self.model) and not data.ordered:
            raise InputError(
                f"{name} has no timestamp or position, and the model '{self.model}' needs each "
                "history in order. Name a column with --time-column, or choose another model."
            )

    def fit(self, members: Interactions, seed: int) -> Recommender:
        with progress.task(f"Training {self.model}", None):
            model = self.build()
            model.fit(members.lists, seed=seed)
        return model

    def serve(
        self,
        model: Recommender,
        members: Interactions,
        seed: int,
        forgotten: Vocabulary | None = None,
    ) -> Service:
        if self.newcomers is None:
            return Service(model, members, one_path=True)
        return Service(
            model,
            members,
            newcomer_policy(self.newcomers, members, seed, self.attributes),
            members_keep_seen=self.members_keep_seen,
            newcomers_keep_seen=self.newcomers_keep_seen,
            forgotten=forgotten,
        )
