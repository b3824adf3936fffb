"""Users' attributes and friends."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from recaudit import tables
from recaudit.api.id_checks import Ids, require_match
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import Options
from recaudit.api.served import Served
from recaudit.attacks.side_information import twins_by_attributes, twins_by_friends
from recaudit.data import Interactions, UserLists, Vocabulary
from recaudit.data.vocabulary import rows_for

MOST_TWINS = 100_000


@dataclass(frozen=True, eq=False)
class SideData:
    attributes: pl.DataFrame | None
    friends: Interactions | None

    @classmethod
    def read(cls, attributes: Any, friends: Any, users: UserLists, ledger: Ledger) -> SideData:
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
        side = cls(described, linked)
        side.count_missing(users.users, ledger)
        return side

    def count_missing(self, users: Vocabulary, ledger: Ledger) -> None:
        if self.attributes is not None:
            described = Vocabulary.of(self.attributes["user_id"])
            ledger.count("users without attributes", np.sum(described.codes(users.labels) < 0))
        if self.friends is not None:
            ledger.count(
                "users without friends", np.sum(self.friends.users.codes(users.labels) < 0)
            )

    def describe(self, users: Vocabulary) -> pl.DataFrame | None:
        """The attribute columns, one row for each user."""
        if self.attributes is None:
            return None
        return rows_for(users, self.attributes)

    def with_twins(
        self,
        served: Served,
        histories: UserLists,
        audited: Vocabulary,
        options: Options,
        ledger: Ledger,
    ) -> Served:
        """Where no empty account could be given the same attributes or friends, estimate it."""
        attributes = self.describe(audited)
        if served.twins is not None or (attributes is None and self.friends is None):
            return served
        if len(audited) > MOST_TWINS:
            message = f"The side-information attack estimates at most {MOST_TWINS:,} users' lists."
            ledger.caveats.append(Caveat("side-information-skipped", message, "Audit a sample."))
            return served
        if self.friends is not None:
            known = histories.users.codes(self.friends.items.labels)
            friends = self.friends.aligned(audited, self.friends.items)
            twins = twins_by_friends(friends, histories.rows(known), options.asked_n)
            return replace(served, twins=Interactions(audited, histories.items, twins))
        assert attributes is not None
        lists = served.lists.rows(served.lists.users.codes(audited.labels))
        twins = twins_by_attributes(lists, attributes, options.seed)
        return replace(served, twins=Interactions(audited, served.lists.items, twins))
