"""What a recommender shows to people whom it was not trained on."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.data import Interactions, ItemLists, Queries
from recaudit.errors import InputError
from recaudit.recommenders.ranking import popular
from recaudit.recommenders.selection import best_of_sums
from recaudit.stats.sampling import Words, scrambled

Policy = Callable[[Queries, int, int], ItemLists]
"""From newcomers' queries, ``n`` and a number of spare items, to lists of ``n`` plus the spares."""


@dataclass(frozen=True, eq=False)
class _Known:
    """What a policy may learn from: the members, and nobody else."""

    members: Interactions
    seed: int
    attributes: pl.DataFrame | None
    """Text columns, with ``user_id``."""

    def popular(self, rows: int, n: int) -> ItemLists:
        training = self.members.lists
        return popular(training, ItemLists.empty(rows, training.n_items), n, keep_seen=True)

    def topped_up(self, lists: ItemLists, n: int) -> ItemLists:
        """Short lists continued with popular items."""
        return lists.followed_by(self.popular(len(lists), n)).distinct().head(n)


def _popular(known: _Known) -> Policy:
    return lambda queries, n, spare: known.popular(len(queries), n + spare)


def _randomised(known: _Known, ratio: float) -> Policy:
    """Popularity randomisation (Zhang et al., 2021): a uniform draw from the top ``n / ratio``."""
    training = known.members.lists

    def lists(queries: Queries, n: int, spare: int) -> ItemLists:
        pool = training.most_common(round(min(n / ratio, training.n_items)))
        keys = account_keys(queries.user_ids, known.seed)
        return distinct_draws(keys, len(pool), n + spare).recode(pool, training.n_items)

    return lists


def _mixed(known: _Known, share: float) -> Policy:
    """The popular list, with a share of its places given to random items from outside it."""
    training = known.members.lists
    ranked = training.most_common(training.n_items)

    def lists(queries: Queries, n: int, spare: int) -> ItemLists:
        shown, others = ranked[: n + spare], ranked[n + spare :]
        count = min(round(share * len(shown)), len(others))
        keys = account_keys(queries.user_ids, known.seed)
        places = distinct_draws(keys, len(shown), count)
        mixed = known.popular(len(queries), len(shown))
        random_items = others[distinct_draws(keys, len(others), count, stream=1).items]
        mixed.items[mixed.offsets[places.owners] + places.items] = random_items
        return mixed

    return lists


def _attributes(known: _Known, smallest_segment: float) -> Policy:
    """Items by their share of the members who have each of the account's attribute values."""
    if known.attributes is None:
        raise InputError("The newcomer policy 'attributes' needs them. Give --attributes FILE.")
    members = known.members
    described = known.attributes.drop("user_id")
    rows = pl.Series(members.users.codes(known.attributes["user_id"]))
    segments = (
        _long(described, rows)
        .filter(pl.col("row") >= 0)
        .group_by("variable", "value")
        .agg(pl.col("row").unique())
        .filter(pl.col("row").list.len() >= smallest_segment)
        .sort("variable", "value")
        .with_row_index("segment")
    )
    people = _ragged(segments["row"], len(members.users))
    shares = best_of_sums(people, members.lists, len(members.items), row_scales=1 / people.lengths)

    def lists(queries: Queries, n: int, spare: int) -> ItemLists:
        own = ItemLists.empty(len(queries), len(segments))
        if queries.attributes is not None:
            found = (
                _long(queries.attributes, pl.Series(np.arange(len(queries))))
                .join(segments.drop("row"), on=["variable", "value"])
                .sort("row", "segment")
            )
            lengths = np.bincount(found["row"].to_numpy(), minlength=len(queries))
            own = ItemLists.from_lengths(lengths, found["segment"].to_numpy(), len(segments))
        return known.topped_up(best_of_sums(own, shares, n + spare), n + spare)

    return lists


def _friends(known: _Known) -> Policy:
    """Items by how many of the account's friends among the members have them."""
    members = known.members
    counts = members.lists.item_counts()
    # Too small to outweigh one more friend, so popularity only breaks ties.
    tie_breaks = 1 + counts / (counts.max(initial=0) + 1) / 1024

    def lists(queries: Queries, n: int, spare: int) -> ItemLists:
        friends = ItemLists.empty(len(queries), len(members.users))
        if queries.friends is not None:
            lengths = queries.friends.list.len().fill_null(0).to_numpy()
            named = queries.friends.filter(lengths > 0).explode()
            friends = ItemLists.from_lengths(lengths, members.users.codes(named), friends.n_items)
            friends = friends.keep(friends.items >= 0).distinct()
        liked = best_of_sums(friends, members.lists, n + spare, item_scales=tie_breaks)
        return known.topped_up(liked, n + spare)

    return lists


@dataclass(frozen=True)
class _Kind:
    make: Callable[..., Policy | None]
    default: float | None = None
    """The value of its parameter, if it has one."""
    highest: float = 1.0


POLICIES = {
    "popular": _Kind(_popular),
    "randomised": _Kind(_randomised, 0.1),
    "mixed": _Kind(_mixed, 0.5),
    "attributes": _Kind(_attributes, 20, math.inf),
    "friends": _Kind(_friends),
    "history": _Kind(lambda known: None),
}


def parse_policy(text: str) -> tuple[str, list[float]]:
    """The name in ``name`` or ``name:value``, and the policy's parameter if it has one."""
    name, colon, written = text.partition(":")
    if name not in POLICIES:
        raise InputError(
            f"There is no newcomer policy {name!r}. Choose from {', '.join(POLICIES)}."
        )
    kind = POLICIES[name]
    if kind.default is None:
        if colon:
            raise InputError(f"The newcomer policy {name!r} has no parameter. Give its name alone.")
        return name, []
    try:
        value = float(written) if colon else kind.default
    except ValueError:
        value = math.nan
    if not 0 < value <= kind.highest:
        limit = f" and at most {kind.highest:g}" if kind.highest < math.inf else ""
        raise InputError(
            f"The newcomer policy {text!r} needs a number above 0{limit}. "
            f"Write it as in {name}:{kind.default:g}."
        )
    return name, [value]


def newcomer_policy(
    text: str, members: Interactions, seed: int = 0, attributes: pl.DataFrame | None = None
) -> Policy | None:
    """The policy that ``text`` names; ``None`` for ``history``, where the model itself answers."""
    name, parameters = parse_policy(text)
    return POLICIES[name].make(_Known(members, seed, attributes), *parameters)


def _long(attributes: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """``row``, ``variable`` and ``value`` for each value that is not null."""
    columns = [
        pl.DataFrame({"row": rows, "value": column.cast(pl.String)}).with_columns(
            variable=pl.lit(column.name)
        )
        for column in attributes
    ]
    return pl.concat(columns).drop_nulls()


def _ragged(column: pl.Series, n_items: int) -> ItemLists:
    codes = column.explode().drop_nulls().to_numpy()
    return ItemLists.from_lengths(column.list.len().to_numpy(), codes, n_items)


def account_keys(user_ids: pl.Series, seed: int) -> Words:
    """A hash of each id's text. Polars' own hash may change from one version to the next."""
    text = np.array(user_ids.cast(pl.String).cast(pl.Binary).to_list(), np.bytes_)
    letters = text.view(np.uint8).reshape(len(text), text.itemsize)
    # A sum, so that the zeros which pad shorter ids add nothing.
    factors = np.random.SeedSequence(seed).generate_state(text.itemsize, np.uint64)
    return scrambled((letters * factors).sum(axis=1, dtype=np.uint64))


def distinct_draws(keys: Words, pool: int, count: int, stream: int = 0) -> ItemLists:
    """For each key, ``count`` different numbers below ``pool``, uniformly and in random order."""
    count = min(count, pool)
    attempts = 2 * count
    while True:
        steps = scrambled(np.arange(attempts, dtype=np.uint64) + np.uint64(stream << 32))
        drawn = scrambled(keys[:, None] + steps) % np.uint64(max(pool, 1))
        lists = ItemLists.from_lengths(np.full(len(keys), attempts), drawn.ravel(), pool).distinct()
        if lists.lengths.min(initial=count) >= count:
            return lists.head(count)
        attempts *= 2
