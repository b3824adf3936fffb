"""Trained models of other libraries as targets.

Ids are matched by their text, so a model trained on "42" knows the user 42.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from recaudit import progress
from recaudit.data import Answers, Codes, Floats, ItemLists, Outcome, Queries, Target, Vocabulary
from recaudit.errors import InputError
from recaudit.targets.rows import (
    REFUSAL,
    answers_of,
    each_query,
    id_series,
    plain_id,
    plain_number,
    reply_of,
)

_BATCH = 2048


class ImplicitTarget(Target):
    """A model from implicit, with the matrix that it was fitted on.

    ``users`` and ``items`` are the ids of the matrix's rows and columns, if not 0, 1, 2 and so on.
    An id without a row is refused. With ``from_history`` the id is ignored, and everyone is served
    from the submitted history, with a weight of 1 for each item.
    """

    def __init__(
        self,
        model: Any,
        user_items: Any,
        *,
        users: Iterable[Any] | None = None,
        items: Iterable[Any] | None = None,
        from_history: bool = False,
    ) -> None:
        from scipy.sparse import csr_matrix

        self.takes_history = from_history
        self._model, self._matrix = model, csr_matrix(user_items)
        self._users = _Places(range(self._matrix.shape[0]) if users is None else users)
        self._items = _Places(range(self._matrix.shape[1]) if items is None else items)
        if (shape := (len(self._users.codes), len(self._items.codes))) != self._matrix.shape:
            raise InputError(
                f"There are {shape[0]:,} users and {shape[1]:,} items for a matrix of shape "
                f"{self._matrix.shape}. Give one id for each row and each column, in order."
            )
        if from_history:
            try:
                model.recommend(0, self._matrix[[0]], N=1, recalculate_user=True)
            except NotImplementedError:
                raise InputError(
                    f"{type(model).__name__} cannot serve a submitted history. Leave out "
                    "from_history."
                ) from None

    def answer(self, queries: Queries, n: int) -> Answers:
        from scipy.sparse import csr_matrix

        if self.takes_history:
            columns = self._items.of(queries.items.labels)
            matrix = csr_matrix(queries.histories.recode(columns, self._matrix.shape[1]).matrix())
            rows: Codes = np.arange(len(queries))
            served = rows
        else:
            matrix, rows = self._matrix, self._users.of(queries.user_ids)
            served = np.flatnonzero(rows >= 0)
        width = min(n, matrix.shape[1])
        items, scores = np.full((len(queries), width), -1), np.zeros((len(queries), width))
        for start in progress.track(range(0, len(served), _BATCH), "Asking implicit"):
            batch = served[start : start + _BATCH]
            items[batch], scores[batch] = self._model.recommend(
                rows[batch], matrix[rows[batch]], N=width, recalculate_user=self.takes_history
            )
        # implicit pads a short list with -1, or with seen items at the lowest score.
        real = (items >= 0) & (scores > np.finfo(np.float32).min)
        codes = self._items.codes[items[real]]
        return _answers(real.sum(axis=1), codes, self._items.vocabulary, scores[real])


class LensKitTarget(Target):
    """A trained LensKit pipeline. It gets the user's id and, with ``from_history``, the history."""

    def __init__(self, pipeline: Any, *, from_history: bool = False) -> None:
        self.takes_history = from_history
        self._pipeline = pipeline
        lookup = getattr(pipeline.node("history-lookup", missing="none"), "component", None)
        trained_on = getattr(lookup, "interactions", None)
        self._users = None if trained_on is None else _Places(trained_on.row_vocabulary.ids())
        self._items = None if trained_on is None else _Places(trained_on.col_vocabulary.ids())

    def answer(self, queries: Queries, n: int) -> Answers:
        import lenskit
        from lenskit.data import ItemList, RecQuery

        replies = []
        with progress.task("Asking LensKit", len(queries)) as advance:
            for query in each_query(queries, n):
                user: Any = query.user_id
                history = query.history
                if self._users is not None and self._items is not None:
                    user = self._users.typed(str(user))
                    history = [
                        self._items.own[i] for i in map(str, history) if i in self._items.own
                    ]
                seen = ItemList(item_ids=history) if self.takes_history and history else None
                found = lenskit.recommend(self._pipeline, RecQuery(user, seen), n)
                scores = None if found.scores() is None else found.scores().tolist()
                replies.append(reply_of(found.ids().tolist(), scores, n))
                advance(1)
        return answers_of(replies)


class RecToolsTarget(Target):
    """A fitted RecTools model and its data set. A user whom the model cannot serve is refused."""

    def __init__(self, model: Any, dataset: Any, *, filter_viewed: bool = True) -> None:
        self._model, self._dataset, self._filter_viewed = model, dataset, filter_viewed
        self._users = _Places(dataset.user_id_map.external_ids)

    def answer(self, queries: Queries, n: int) -> Answers:
        asked, rows = Vocabulary.encode(queries.user_ids)
        users = [user for user in map(self._users.typed, asked.labels) if user is not None]
        table = self._model.recommend(
            users, self._dataset, n, self._filter_viewed, on_unsupported_targets="ignore"
        )
        owners = asked.codes(_series(table["user_id"]))
        order = np.lexsort((table["rank"].to_numpy(), owners))
        items, codes = Vocabulary.encode(_series(table["item_id"]))
        lengths, scores = np.bincount(owners, minlength=len(asked)), table["score"].to_numpy()
        lists = ItemLists.from_lengths(lengths, codes[order], len(items), scores[order]).take(rows)
        return _answers(lists.lengths, lists.items, items, lists.scores)


class CornacTarget(Target):
    """A fitted Cornac model, which refuses unknown ids. ``train_set`` removes seen items."""

    def __init__(self, model: Any, train_set: Any = None) -> None:
        self._model, self._train_set = model, train_set
        self._users = _Places(model.uid_map)

    def answer(self, queries: Queries, n: int) -> Answers:
        k, remove_seen = min(n, self._model.total_items), self._train_set is not None
        replies = []
        for label in progress.track(queries.user_ids.cast(pl.String), "Asking Cornac"):
            if label in self._users.own:
                found = self._model.recommend(
                    self._users.own[label], k, remove_seen, self._train_set
                )
                replies.append(reply_of(found, None, n))
            else:
                replies.append(REFUSAL)
        return answers_of(replies)


class _Places:
    """A library's ids, in its own order."""

    def __init__(self, ids: Iterable[Any]) -> None:
        values = list(ids)
        series = _series(values)
        self.vocabulary, self.codes = Vocabulary.encode(series)
        if len(self.vocabulary) != len(values):
            raise InputError("The model's ids repeat. Give each user and each item once.")
        self.own = dict(zip(series.cast(pl.String), values, strict=True))
        """Each id as the library has it, by its text."""

    def typed(self, label: str) -> Any:
        """An id, known or not, in the library's type; None if no id of that type reads so."""
        if label in self.own or not self.vocabulary.numeric:
            return self.own.get(label, label)
        return plain_number(label)

    def of(self, ids: pl.Series) -> Codes:
        """The library's place for each id, or -1."""
        places: Codes = np.append(np.argsort(self.codes), -1)[self.vocabulary.codes(ids)]
        return places


def _series(ids: Iterable[Any]) -> pl.Series:
    return id_series(list(map(plain_id, ids)))


def _answers(lengths: Codes, codes: Codes, items: Vocabulary, scores: Floats | None) -> Answers:
    outcomes = np.where(lengths > 0, Outcome.ANSWERED, Outcome.REFUSED)
    return Answers(ItemLists.from_lengths(lengths, codes, len(items), scores), items, outcomes)
