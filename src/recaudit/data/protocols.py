"""The three protocols that carry an audit."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray

from recaudit.data.arrays import Codes, Floats
from recaudit.data.evidence import Evidence, Knowledge
from recaudit.data.lists import ItemLists
from recaudit.data.queries import Answers, Queries


class Recommender(Protocol):
    """Fits and scores items. A class that needs time order also sets ``sequential = True``."""

    def fit(self, histories: ItemLists, *, seed: int) -> None: ...

    def score(self, histories: ItemLists, users: Codes | None) -> Floats:
        """A float32 score for each row and each item; ``-inf`` means "never recommend".

        ``users`` are rows of the training histories. With ``None`` the rows are strangers, known
        only by their histories. Seen items are scored like any other.
        """


@runtime_checkable
class Storable(Protocol):
    """A fitted recommender that can be cached as plain arrays."""

    def weights(self) -> dict[str, NDArray[Any]]: ...

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """Stand in for ``fit`` on a new model with the same settings."""


@runtime_checkable
class Target(Protocol):
    """A recommender seen from outside."""

    @property
    def takes_history(self) -> bool:
        """Whether a query's history reaches the recommender at all."""

    def answer(self, queries: Queries, n: int) -> Answers: ...


class Attack(Protocol):
    """Prepares once, then scores batches.

    A class with a rule of its own also sets ``threshold``: a higher score means "member".
    Its docstring's first line describes it in reports.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        """Raise ``NotApplicableError`` if something that the attack needs is missing."""

    def score(self, evidence: Evidence) -> Floats:
        """One score a user, higher for likelier members; NaN for one who cannot be scored."""
