"""The interfaces on which the other packages meet: a model, a target and a recipe."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, Protocol, TypeVar, runtime_checkable

from numpy.typing import NDArray

from recaudit.data.arrays import Codes, Floats
from recaudit.data.interactions import Interactions
from recaudit.data.lists import ItemLists
from recaudit.data.queries import Answers, Queries

T = TypeVar("T")


class Recommender(Protocol):
    """A model: it fits, and scores items.

    Its settings are the keywords of its constructor. Its class may declare ``sequential = True``
    if it needs time order, and the ``usual_defences`` that ``defend`` compares.
    """

    def fit(self, histories: ItemLists, *, seed: int) -> None:
        """Train on the members' histories."""

    def score(self, histories: ItemLists, users: Codes | None) -> Floats:
        """A float32 score for each row and each item; ``-inf`` means "never recommend".

        ``users`` are rows of the training histories. With ``None`` the rows are strangers, known
        only by their histories. Seen items are scored like any other.
        """


@runtime_checkable
class Storable(Protocol):
    """A fitted model that can be cached as plain arrays."""

    def weights(self) -> dict[str, NDArray[Any]]: ...

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """Stand in for ``fit`` on a new model with the same settings."""


class Target(ABC):
    """A recommender seen from outside. It declares which parts of a query reach it."""

    takes_id = True
    takes_history = False
    takes_side_information = False
    sends_fields = False
    """Whether a status, headers or other fields come with each list."""
    last_refusal = "an empty list"
    reused_replies = 0
    """How many replies the present run has taken from an unfinished one."""

    @abstractmethod
    def answer(self, queries: Queries, n: int) -> Answers: ...

    def announce(self, requests: int, purpose: str) -> None:  # noqa: B027
        """A target whose requests cost something says how many are coming."""

    def with_other_id_type(self, users: Interactions) -> "tuple[Target, Interactions] | None":
        """The same target and users, with numbers sent as text or the reverse, if possible."""
        return None

    def resuming(
        self, run: Callable[[], T], folder: str | PathLike[str] | None, *, retry_lost: bool = False
    ) -> T:
        """Call ``run``. A target that can tell whether it has changed keeps replies in ``folder``.

        They are kept until ``run`` ends or, with ``retry_lost``, until none was lost to an outage.
        """
        return run()


Recipe = Callable[[Interactions, int], Target]
"""Trains a recommender on some users' interactions with a seed, and puts it in service."""
