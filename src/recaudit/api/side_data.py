"""Users' attributes and friends."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from recaudit import tables
from recaudit.api.id_checks import Ids, require_match
from recaudit.api.ledger import Ledger
from recaudit.api.options import Options
from recaudit.api.served import Served
from recaudit.attacks.twin_estimate import twins_by_attributes, twins_by_friends
from recaudit.data import Interactions, Vocabulary


@dataclass(frozen=True, eq=False)
class SideData:
    attributes: pl.DataFrame | None
    friends: Interactions | None

    @classmethod
    def read(cls, attributes: Any, friends: Any, users: Interactions, ledger: Ledger) -> SideData:
        described, linked, listed = None, None, {}
        if attributes is not None:
            described = ledger.read("attributes", tables.read_attributes, attributes)
            listed["attributes"] = Vocabulary.of(described["user_id"])
        if friends is not None:
            linked = ledger.read("friends", tables.read_friends, friends)
            listed["friends"] = linked.users
        for role, ids in listed.items():
            own = Ids(ledger.name("histories"), users.users)
            require_match("user", Ids(ledger.name(role), ids), own)
            ledger.count(f"users without {role}", np.sum(ids.codes(users.users.labels) < 0))
        return cls(described, linked)

    def describe(self, users: Vocabulary) -> pl.DataFrame | None:
        """The attribute columns, one row for each user."""
        if self.attributes is None:
            return None
        rows = users.labels.rename("user_id").to_frame()
        return rows.join(self.attributes, "user_id", "left", maintain_order="left").drop("user_id")

    def with_twins(
        self, served: Served, everyone: Interactions, audited: Interactions, options: Options
    ) -> Served:
        """Where no empty account could be given the same attributes or friends, estimate it."""
        users, attributes = audited.users, self.describe(audited.users)
        if served.twins is not None:
            return served
        if self.friends is not None:
            friends = self.friends.aligned(users, everyone.users)
            twins = twins_by_friends(friends, everyone.lists, options.asked_n)
            return replace(served, twins=Interactions(users, everyone.items, twins))
        if attributes is not None:
            items = served.lists.items
            twins = twins_by_attributes(served.lists.aligned(users, items), attributes)
            return replace(served, twins=Interactions(users, items, twins))
        return served
