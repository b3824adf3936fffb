"""How one model is trained and served: as is usual, or as in the paper."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from recaudit.data import Interactions, Queries, Recommender, Target
from recaudit.errors import InputError
from recaudit.experiments.protocol import Group, HoldOut
from recaudit.recommenders.building import build, is_sequential
from recaudit.serving import Audience, Service, newcomer_policy

_PAPER_OPTIONS = {"icf": {"neighbours": 20}}
_PAPER_HOLD_OUT = {
    "bert4rec": HoldOut(at_least=2, at_most=2),
    "caser": HoldOut(share=0.3, at_most=None),
    "gru4rec": HoldOut(share=0.2, at_most=None),
}


@dataclass(frozen=True)
class Setting:
    """``Setting(name)`` is the usual one: members get unseen items, newcomers one popular list."""

    model: str
    options: Mapping[str, object] = field(default_factory=dict)
    """Keyword settings for the model."""
    members_keep_seen: bool = False
    newcomers_keep_seen: bool = True
    hold_out: HoldOut = field(default_factory=HoldOut)

    @classmethod
    def paper(cls, model: str) -> Setting:
        """The paper's sequential models leave seen items in members' lists, and only in theirs."""
        sequential = is_sequential(model)
        return cls(
            model,
            _PAPER_OPTIONS.get(model, {}),
            members_keep_seen=sequential,
            newcomers_keep_seen=not sequential,
            hold_out=_PAPER_HOLD_OUT.get(model, HoldOut()),
        )

    def check_order(self, data: Interactions, name: str = "The data") -> None:
        if is_sequential(self.model) and not data.ordered:
            raise InputError(
                f"{name} has no timestamp or position, and the model '{self.model}' needs each "
                "history in order. Name a column with --time-column, or choose icf, als or ncf."
            )

    def build(self, device: str = "auto") -> Recommender:
        """An unfitted model, ready for ``fit`` or for cached weights."""
        return build(self.model, device=device, **self.options)

    def train(self, group: Group, *, seed: int, device: str = "auto") -> Recommender:
        self.check_order(group.histories)
        model = self.build(device)
        model.fit(group.members.lists, seed=seed)
        return model

    def serve(
        self,
        model: Recommender,
        group: Group,
        *,
        newcomers: str = "popular",
        seed: int = 0,
        attributes: pl.DataFrame | None = None,
    ) -> Service:
        """Put a model that was fitted on ``group.members`` behind a newcomer policy."""
        audience = Audience(group.members, seed, attributes)
        return Service(
            model,
            audience.members,
            newcomer_policy(newcomers, audience),
            members_keep_seen=self.members_keep_seen,
            newcomers_keep_seen=self.newcomers_keep_seen,
        )


def lists_for(target: Target, histories: Interactions, n: int = 100) -> Interactions:
    """What a simulated target recommends to each of these users, asked under their own id."""
    answers = target.answer(Queries(histories.users.ids(), histories.lists, histories.items), n)
    return replace(histories, items=answers.items, lists=answers.lists, ordered=True)
