"""The order in which an audit asks a running target, so that its own requests hide nothing."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import AuditOptions
from recaudit.api.served import Served
from recaudit.api.side_data import SideData
from recaudit.attacks.probing import shares
from recaudit.auditing.serving_paths import is_shared
from recaudit.data import (
    Answers,
    Codes,
    Evidence,
    Flags,
    Interactions,
    Outcome,
    Swap,
    Target,
    Vocabulary,
)
from recaudit.errors import RecauditError
from recaudit.targets import Route, ask_twins, gather, with_other_id_type
from recaudit.targets.gathering import announce, asking_order, own_queries, random_for

_ACCOUNTS = 20
_RECHECKED = 300
_RETYPED = 40


@dataclass(eq=False)
class Asking:
    target: Target
    users: Interactions
    side: SideData
    options: AuditOptions
    ledger: Ledger
    route: Route | None = None
    """How submitted histories are answered, if they are."""
    gave_lists: bool = False

    def lists(self, exported: Served | None, outsiders: Flags) -> Served:
        """Ids are swapped first, before a cache can hold a list for any audited user.

        Where fresh ids get no answer to a history, ``outsiders`` lend theirs to the attacker.
        """
        target, n, seed = self.target, self.options.asked_n, self.options.seed
        probing = target.takes_history and self.options.queries > 0
        self.route = Route.find(target, self.users, n, seed) if probing else None
        swapped = self._swap_ids()
        served = self._gather() if exported is None else self._beside(exported)
        if probing and self.route is None and getattr(target, "takes_id", True):
            accounts = self._accounts(served, outsiders)
            self.route = Route.find(target, self.users, n, seed, accounts)
            swapped = self._swap_ids()
        if self.route is None:
            self._try_other_id_type(served)
        elif getattr(target, "takes_id", True):
            rows = random_for(seed, "outsiders").permutation(np.flatnonzero(outsiders))
            self.route.spread_over_buckets(self.users.users.ids(rows))
        ignores_history = self.route is None and (probing or not target.takes_history)
        served = replace(served, by_id_alone=ignores_history)
        return served if swapped is None else served.with_swap(self.users.users, *swapped)

    def recheck(self, items: Vocabulary) -> Evidence | None:
        """Some users' lists once more, which shows what has changed and what was only noise."""
        if not self.gave_lists:
            return None
        users = self.users
        rows = random_for(self.options.seed, "recheck").permutation(len(users.users))[:_RECHECKED]
        answers = self._ask(rows, "asking again")
        histories = users.lists.take(rows).translated(users.items, items)
        lists = answers.coded_by(items).head(self.options.asked_n)
        evidence = Evidence(rows, histories, lists, fields=answers.fields)
        return evidence.take(np.flatnonzero(answers.outcomes != Outcome.FAILED))

    def _swap_ids(self) -> tuple[Swap, Vocabulary, Flags] | None:
        wanted = "id-swap" in (self.options.attack_names or ["id-swap"])
        if self.route is None or not wanted or not shares(self.options.queries)["id-swap"]:
            return None
        return self.route.swap_ids()

    def _gather(self) -> Served:
        self.gave_lists, options, side = True, self.options, self.side
        gathered = gather(
            self.target,
            self.users,
            n=options.asked_n,
            seed=options.seed,
            attributes=side.attributes,
            friends=side.friends,
            known_to_work=self.route is not None,
        )
        return Served.gathered(gathered, options.seed)

    def _beside(self, exported: Served) -> Served:
        """What an export lacks: like accounts' lists, and the rest of a server's reply."""
        users, options = self.users.users, self.options
        twins, lost = ask_twins(
            self.target,
            self.users,
            n=options.asked_n,
            seed=options.seed,
            attributes=self.side.attributes,
            friends=self.side.friends,
        )
        served = replace(exported, twins=twins)
        if self.route is None and exported.fields is None and hasattr(self.target, "journal"):
            order = asking_order(len(users), options.seed)
            answers = self._ask(order, "whole replies").take(np.argsort(order))
            lost |= answers.outcomes == Outcome.FAILED
            served = served.with_fields(users, answers.fields)
        return served.with_failed(users, lost)

    def _ask(self, rows: Codes, purpose: str) -> Answers:
        announce(self.target, len(rows), purpose)
        queries = own_queries(self.users, self.side.attributes, self.side.friends)
        return self.target.answer(queries.take(rows), self.options.asked_n)

    def _accounts(self, served: Served, outsiders: Flags) -> pl.Series:
        """Those who got a list of their own are the likeliest to have a history answered."""
        rows = random_for(self.options.seed, "accounts").permutation(np.flatnonzero(outsiders))
        lists = served.rows_of(self.users.users, rows)
        is_personal = (lists.lengths > 0) & ~is_shared(lists)
        return self.users.users.ids((rows[is_personal] if is_personal.any() else rows)[:_ACCOUNTS])

    def _try_other_id_type(self, served: Served) -> None:
        """A target that takes "7" for a stranger to 7 shows everyone one list, and seems safe."""
        rows = np.sort(asking_order(len(self.users.users), self.options.seed)[:_RETYPED])
        shared = is_shared(served.rows_of(self.users.users, rows)).mean()
        if shared < 0.7 or not (other := with_other_id_type(self.target, self.users.take(rows))):
            return
        target, users = other
        queries = own_queries(users, None, None)
        try:
            if not len(target.answer(queries.take(np.arange(3)), 1).lists.items):
                return
            lists = target.answer(queries, self.options.asked_n).lists
        except RecauditError:
            return
        if np.mean((lists.lengths > 0) & ~is_shared(lists)) > 1 - shared + 0.2:
            self.ledger.caveats.append(_IDS_UNRECOGNISED)


_IDS_UNRECOGNISED = Caveat(
    "ids-unrecognised",
    "The target gave everyone much the same list, but gives lists of their own when the same ids "
    "are sent as the other type: as numbers and not text, or the reverse.",
    'Send ids as the target expects them: set ids = "number" or "text" in the target file, or '
    "convert them in the function.",
    "seen",
)
