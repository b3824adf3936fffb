"""A way in which a target answers submitted histories: under which ids, and of what length."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
import polars as pl

from recaudit.data import (
    Answers,
    Codes,
    Evidence,
    Flags,
    Floats,
    Interactions,
    ItemLists,
    Outcome,
    Queries,
    Swap,
    Target,
    Vocabulary,
)
from recaudit.errors import RecauditError
from recaudit.targets.gathering import asking_order, fresh_ids, random_for

_REPEATED_USERS = 600
_PROBES_BETWEEN_CHECKS = 1_000
_FEW_CHECKS, _MANY_CHECKS = 8, 32
_BUCKET_IDS, _BUCKET_DEPTH, _MOST_BUCKETS = 60, 10, 3
_BARE_PILOT = 300
"""If none of so many ids gets a list without a history, the others are not asked."""
_SHORTEST_HISTORIES = 2, 3, 5, 10, 20
_CANDIDATES = 24
_REPEATS = 12
_PERMUTATIONS = 2000
CHECK_QUERIES = 2 * (_CANDIDATES + _REPEATS)


class Padding(NamedTuple):
    """How a history is lengthened for a target that ignores short ones."""

    length: int
    items: pl.Series | None
    """They go in front. Without any, the history's first item is repeated."""

    def added_to(self, histories: ItemLists, catalogue: Vocabulary) -> ItemLists:
        lengths, n_items = histories.lengths, histories.n_items
        lacking = np.maximum(self.length - lengths, 0) * (lengths > 0)
        if self.items is None:
            repeats = np.repeat(histories.head(1).items, lacking[lengths > 0])
            return ItemLists.from_lengths(lacking, repeats, n_items).followed_by(histories)
        spare = ItemLists.beginnings(
            catalogue.codes(self.items), self.length * (lacking > 0), n_items
        )
        spare = spare.without(histories)
        return spare.keep(spare.positions < lacking[spare.owners]).followed_by(histories)


@dataclass(eq=False)
class Route:
    target: Target
    users: Interactions
    n: int
    seed: int
    accounts: pl.Series | None = None
    """The ids to submit under, where a fresh one each time would not do."""
    single_items: bool = False
    padding: Padding | None = None
    sent: int = 0
    _checks: list[tuple[ItemLists, Answers]] = field(default_factory=list)
    _unchecked: int = 0
    _broken: bool = False

    @classmethod
    def find(
        cls,
        target: Target,
        users: Interactions,
        n: int,
        seed: int,
        accounts: pl.Series | None = None,
    ) -> Route | None:
        """Whole histories if different ones get different lists, or else single items."""
        target.announce(2 * CHECK_QUERIES, "seeing whether a submitted history is answered")
        random = random_for(seed, "history check")
        route = cls(target, users, n, seed, accounts)
        for route.single_items in False, True:
            if follows_history(route._ask, route.shaped(users.lists), random):
                route.check()
                return route
        return None

    def submit(self, histories: ItemLists, items: Vocabulary) -> Answers:
        """Every row under another id than its user's, with checks in between."""
        parts, start = [], 0
        while start < len(histories):
            if self._unchecked == 0:
                self.check(_FEW_CHECKS)
            rows = np.arange(start, len(histories))[: _PROBES_BETWEEN_CHECKS - self._unchecked]
            parts.append(self._ask(histories.take(rows), items))
            start += len(rows)
            self._unchecked = (self._unchecked + len(rows)) % _PROBES_BETWEEN_CHECKS
        return Answers.joined(parts)

    def check(self, count: int = _MANY_CHECKS) -> None:
        """Submit random halves of random histories: new ones, which no cache can answer."""
        random = random_for(self.seed, f"check {len(self._checks)}")
        whole = self.users.lists.take(random.integers(len(self.users.lists), size=count))
        histories = self.shaped(whole.sorted_by(random.random(len(whole.items))).first_halves())
        answers = self._ask(histories)
        self._checks.append((histories, answers))
        if not len(answers.lists.items) and self._checks[0][1].lists.lengths.all():
            if count < _MANY_CHECKS:
                self.check()
            else:
                self._broken = True

    def checked(self, items: Vocabulary) -> Evidence:
        """Every check that was answered or refused, in order, after a last one."""
        self.check()
        histories = ItemLists.concat([histories for histories, _ in self._checks])
        answers = Answers.joined([answers for _, answers in self._checks])
        rows = np.arange(len(histories))
        asked = histories.translated(self.users.items, items)
        evidence = Evidence(rows, asked, answers.coded_by(items).head(self.n))
        return evidence.take(rows[answers.outcomes != Outcome.FAILED])

    def swap_ids(self) -> tuple[Swap, Vocabulary, Flags]:
        """The replies, the vocabulary that they are coded by, and who met an outage.

        One user's requests follow each other, in random order, so that drift favours none.
        """
        users, submitted = self.users.users, self.shaped(self.users.lists.first_halves())
        place = np.argsort(asking_order(len(users), self.seed))
        repeated = place < _REPEATED_USERS
        askers = np.concatenate([np.tile(np.arange(len(users)), 2), np.flatnonzero(repeated)])
        self.target.announce(len(askers), "swapping ids")
        ids = pl.concat([users.ids().rename("user_id"), self._ids(len(askers) - len(users))])
        order = np.lexsort((random_for(self.seed, "swap").random(len(askers)), place[askers]))
        queries = Queries(ids, submitted.take(askers), self.users.items, with_fields=True)
        answers = self.target.answer(queries.take(order), self.n).take(np.argsort(order))
        own, other = (answers.take(np.arange(len(users)) + turn * len(users)) for turn in (0, 1))
        again = np.where(repeated, 2 * len(users) + np.cumsum(repeated) - 1, -1)
        bare = self._ask_bare(np.argsort(place)).take(place)
        items = answers.items.union(self.users.items, bare.items)
        swap = Swap(
            submitted.translated(self.users.items, items),
            own.coded_by(items).head(self.n),
            other.coded_by(items).head(self.n),
            answers.coded_by(items).take(again).head(self.n),
            bare.coded_by(items).head(self.n),
            repeated & (answers.outcomes[again] != Outcome.FAILED),
            own.fields,
            other.fields,
        )
        lost = [each.outcomes == Outcome.FAILED for each in (own, other, bare)]
        return swap, items, np.logical_or.reduce(lost)

    def spread_over_buckets(self, non_members: pl.Series) -> None:
        """Where ids steadily get different models, probe under as many ids of each.

        An outsider would keep an id that reaches the weakest model, however few ids do.
        """
        random = random_for(self.seed, "buckets")
        ids = pl.concat([self._ids(_BUCKET_IDS), non_members.head(_BUCKET_IDS).rename("user_id")])
        whole = self.users.lists.take(random.integers(len(self.users.lists), size=2))
        histories = self.shaped(whole).take(np.tile([0, 1], 2 * len(ids)))
        self.target.announce(len(histories), "seeing whether ids get different models")
        queries = Queries(ids.gather(np.arange(len(histories)) // 4), histories, self.users.items)
        lists, buckets = self.target.answer(queries, self.n).lists, defaultdict(list)
        for row in range(len(ids)):
            replies = [lists[4 * row + turn][:_BUCKET_DEPTH].tobytes() for turn in range(4)]
            if replies[:2] == replies[2:] and replies[0] != replies[1]:
                buckets[replies[0], replies[1]].append(row)
        largest = sorted((rows for rows in buckets.values() if len(rows) > 2), key=len)
        if len(largest) > 1:
            drawn = [np.resize(rows, _BUCKET_IDS) for rows in largest[-_MOST_BUCKETS:]]
            self.accounts = ids.gather(np.concatenate(drawn))

    def pad_short_histories(self, members: Codes) -> bool:
        """Where one item is refused or gets a fallback, find the least padding that changes that.

        A repeat, or an item that no member has, adds nothing to a reply. Popular items do, but
        surely count as a history. Returns whether the padding has items that members have.
        """
        lists, items = self.users.lists, self.users.items
        used = lists.most_common(lists.n_items)
        tried, others = used[: self.n + _CANDIDATES][-_CANDIDATES:], used[: self.n]
        held = lists.take(members).item_counts()
        unknown = used[np.argsort(held[used], kind="stable")]
        trial, random = replace(self, seed=self.seed + 1), random_for(self.seed, "padding")

        def ask(histories: ItemLists) -> Answers:
            # A fallback less the seen item differs by history too, but only in that item.
            answers = trial._ask(histories)
            is_tried = np.isin(items.codes(answers.items.labels), tried)
            replies = answers.lists.keep(~is_tried[answers.lists.items])
            shortest = replies.lengths.min(initial=self.n, where=replies.lengths > 0)
            return replace(answers, lists=replies.head(int(shortest)))

        self.target.announce(CHECK_QUERIES, "seeing whether one item is history enough")
        fillers = None, items.ids(unknown[: max(_SHORTEST_HISTORIES)]), items.ids(others)
        for trial.padding in None, *starmap(Padding, product(_SHORTEST_HISTORIES, fillers)):
            try:
                if follows_history(ask, ItemLists.singly(tried, lists.n_items), random):
                    self.padding = trial.padding
                    break
            except RecauditError as error:
                # A function may well raise on a short history or a repeat. A server's errors stand.
                if error.__cause__ is None:
                    raise
        if self.padding is None or self.padding.items is None:
            return False
        return bool(held[items.codes(self.padding.items[: self.padding.length])].any())

    def _ask_bare(self, order: Codes) -> Answers:
        """Many servers look up a stored profile only if the request has no history."""
        users, items = self.users.users, self.users.items
        parts, is_answered = [], self.target.takes_id
        self.target.announce(len(order) * is_answered, "ids without a history")
        for rows in filter(len, np.split(order, [_BARE_PILOT])):
            nothing = ItemLists.empty(len(rows), len(items))
            if is_answered:
                parts.append(self.target.answer(Queries(users.ids(rows), nothing, items), self.n))
                is_answered = len(parts[-1].lists.items) > 0
            else:
                parts.append(Answers(nothing, items, np.full(len(rows), Outcome.REFUSED)))
        return Answers.joined(parts)

    def shaped(self, histories: ItemLists) -> ItemLists:
        """As the target takes them: whole, or the last item alone."""
        if not self.single_items:
            return histories
        return histories.keep(histories.positions == histories.lengths[histories.owners] - 1)

    def _ask(self, histories: ItemLists, items: Vocabulary | None = None) -> Answers:
        items = self.users.items if items is None else items
        if self._broken:
            # The checks already bar a pass, and each further error would be retried for nothing.
            outcomes = np.full(len(histories), Outcome.REFUSED)
            return Answers(ItemLists.empty(len(histories), len(items)), items, outcomes)
        if self.padding is not None:
            histories = self.padding.added_to(histories, items)
        return self.target.answer(Queries(self._ids(len(histories)), histories, items), self.n)

    def _ids(self, count: int) -> pl.Series:
        purpose = f"probe {self.sent}"
        self.sent += count
        if self.accounts is None:
            return fresh_ids(self.users.users, count, self.seed, purpose)
        drawn = random_for(self.seed, purpose).integers(len(self.accounts), size=count)
        return self.accounts.gather(drawn).rename("user_id")


def follows_history(
    ask: Callable[[ItemLists], Answers], histories: ItemLists, random: np.random.Generator
) -> bool:
    """Find the two histories whose lists differ most, then see whether they do so again.

    ``ask`` puts each row under a fresh id. The second step is a permutation test on new answers,
    so a target that is merely random passes it about once in 2,000 times.
    """
    candidates = random.permutation(np.flatnonzero(histories.lengths))[:_CANDIDATES]
    if len(candidates) < 2:
        return False
    similarity, _ = _similarities(ask(histories.take(np.tile(candidates, 2))))
    across = similarity[: len(candidates), len(candidates) :]
    contrast = across.diagonal()[:, None] + across.diagonal() - across - across.T
    if contrast.max() < 1e-9:
        return False
    pair = candidates[list(np.unravel_index(contrast.argmax(), contrast.shape))]

    sides = random.permutation(np.repeat([0, 1], _REPEATS))
    similarity, heard = _similarities(ask(histories.take(pair[sides])))
    similarity, sides = similarity[np.ix_(heard, heard)], sides[heard]
    signs = sides - sides.mean()
    shuffled = random.permuted(np.tile(signs, (_PERMUTATIONS, 1)), axis=1)
    # One regrouping in a million is the true one, and could never be beaten.
    shuffled = shuffled[np.abs(shuffled @ signs) < signs @ signs - 1e-9]
    by_chance = ((shuffled @ similarity) * shuffled).sum(axis=1)
    return bool(signs @ similarity @ signs > by_chance.max(initial=0) + 1e-9)


def _similarities(answers: Answers) -> tuple[Floats, Codes]:
    """The cosine between each two lists, weighted by rank, and the rows that are no outage."""
    lists, heard = answers.lists, np.flatnonzero(answers.outcomes != Outcome.FAILED)
    if len(heard) < 0.75 * len(lists):
        raise RecauditError(
            "Too many requests failed to tell whether the target answers a submitted history. "
            "Run again when it is steady."
        )
    items, columns = np.unique(lists.items, return_inverse=True)
    weights = np.zeros((len(lists), len(items)))
    weights[lists.owners, columns] = 1 / np.log2(2 + lists.positions)
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-9)
    return weights @ weights.T, heard
