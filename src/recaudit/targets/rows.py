"""Batches as plain Python rows, for targets that are asked one query at a time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recaudit.data import Answers, ItemLists, Outcome, Queries, Vocabulary
from recaudit.data.queries import FIELD

Id = int | str
Field = tuple[int, float, list[int]]
"""The parts of a ``FIELD``."""
Fields = dict[str, Field]
AT_FIRST = "at the first attempt, "
"""Begins the name of a field that came with an error or a redirect, before the final reply."""

_MOST_FIELDS = 300


class Query(NamedTuple):
    user_id: Id
    history: list[Id]
    n: int
    attributes: dict[str, str | None]
    friends: list[Id]


class Reply(NamedTuple):
    outcome: Outcome
    items: Sequence[Id] = ()
    scores: Sequence[float] | None = None
    fields: Fields | None = None


REFUSAL = Reply(Outcome.REFUSED)
OUTAGE = Reply(Outcome.FAILED)


def each_query(queries: Queries, n: int) -> Iterator[Query]:
    item_ids = np.array(queries.items.ids().to_list(), object)
    attributes = repeat({}) if queries.attributes is None else queries.attributes.to_dicts()
    friends = repeat([]) if queries.friends is None else queries.friends.to_list()
    for row, (user, facts, known) in enumerate(
        zip(queries.user_ids, attributes, friends, strict=False)
    ):
        yield Query(user, item_ids[queries.histories[row]].tolist(), n, {**facts}, [*known])


def reply_of(items: list[Any], scores: list[Any] | None, n: int) -> Reply:
    """The first ``n`` items as a reply. Raises ``TypeError`` unless they are ids with scores."""
    if not items:
        return REFUSAL
    if scores is not None and len(scores) != len(items):
        raise TypeError("there is not one score for each item")
    items = items[:n]
    if not set(map(type, items)) <= {int, str}:
        items = [plain_id(item) for item in items]
    try:
        return Reply(Outcome.ANSWERED, items, None if scores is None else [*map(float, scores[:n])])
    except (TypeError, ValueError, OverflowError):
        raise TypeError("a score is not a number") from None


def answers_of(replies: Sequence[Reply]) -> Answers:
    entries = list(chain.from_iterable(reply.items for reply in replies))
    items, codes = Vocabulary.encode(id_series(entries))
    scores = None
    if any(reply.scores is not None for reply in replies):
        rows = (reply.scores or [np.nan] * len(reply.items) for reply in replies)
        scores = np.fromiter(chain.from_iterable(rows), np.float64)
        scores[np.isinf(scores)] = np.nan
    lengths = np.array([len(reply.items) for reply in replies], np.int64)
    lists = ItemLists.from_lengths(lengths, codes, len(items), scores).distinct()
    return Answers(lists, items, np.array([reply.outcome for reply in replies], np.int8))


def field_frame(replies: Sequence[Reply]) -> pl.DataFrame:
    """The commonest fields. That a reply has another one still shows in its layout."""
    described = [reply.fields or {} for reply in replies]
    names = Counter(chain.from_iterable(described)).most_common(_MOST_FIELDS) or [("nothing", 0)]
    columns = {}
    for name, _ in sorted(names):
        # Polars is slow to take in lists, and most fields have few values.
        found = [fields.get(name, (None,) * 3) for fields in described]
        distinct = {(field[0], field[1]): field for field in found}
        places = {key: place for place, key in enumerate(distinct)}
        parts = zip(*distinct.values(), strict=True)
        typed = (
            pl.Series(part.name, values, part.dtype, strict=False)
            for part, values in zip(FIELD.fields, parts, strict=True)
        )
        columns[name] = pl.DataFrame(typed).to_struct().gather([places[f[0], f[1]] for f in found])
    return pl.DataFrame(columns)


def id_series(ids: list[Id]) -> pl.Series:
    """Integers if they all are, or else trimmed text."""
    try:
        return pl.Series(ids, dtype=pl.Int64)
    except (TypeError, OverflowError):
        return pl.Series(list(map(str, ids)), dtype=pl.String).str.strip_chars()


def plain_number(label: str) -> int | None:
    """The integer that is written just so: "7", but not "007"."""
    return int(label) if re.fullmatch(r"0|-?[1-9][0-9]{0,99}", label) else None


def plain_id(item: object) -> Id:
    if isinstance(item, str):
        return str(item)
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return int(item)
    if isinstance(item, float | np.floating) and float(item).is_integer():
        return int(item)
    raise TypeError(f"a {type(item).__name__} stands where an item id should")
