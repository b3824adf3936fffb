"""A design, fitted and put in service."""

from __future__ import annotations

from dataclasses import dataclass

from recaudit.data import Interactions, Recommender, Target
from recaudit.defences.design import Design
from recaudit.defences.guarantee import Claim, claim_for
from recaudit.defences.one_path import OnePathService, Ranker
from recaudit.serving import Audience, Service, newcomer_policy


@dataclass(frozen=True, eq=False)
class System:
    design: Design
    target: Target
    claim: Claim

    @classmethod
    def fitted(cls, design: Design, members: Interactions, *, seed: int = 0) -> System:
        model = design.build()
        model.fit(members.lists, seed=seed)
        claim = claim_for(model, one_path=design.newcomers is None)
        return cls(design, _served(model, design.newcomers, members, seed), claim)


def _served(model: Recommender, newcomers: str | None, members: Interactions, seed: int) -> Target:
    if newcomers is None:
        return OnePathService(Ranker.of(model, members.lists), members.items)
    return Service(model, members, newcomer_policy(newcomers, Audience(members, seed)))
