"""One file an attack. None of them sees who is a member."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, NamedTuple

from recaudit.data import Evidence, Floats, Knowledge


class Share(NamedTuple):
    """An attack's part of the queries that may be sent for each user.

    Attributes:
        weight: What the fixed counts leave is divided in proportion to the weights.
        fixed: A count of queries, in place of a weight.
        on_top: Whether the queries come on top of the budget, and take none from other attacks.
    """

    weight: float = 0
    fixed: int = 0
    on_top: bool = False


class Cause(NamedTuple):
    """What it means if an attack identifies too many members.

    Attributes:
        code: The code of the finding.
        summary: A sentence that says what leaks. The report adds the evidence.
        fix: What the owner should do.
    """

    code: str
    summary: str
    fix: str


class Attack(ABC):
    """Prepares once, and then scores users in batches.

    The first line of its docstring describes it in reports. With a class attribute ``threshold``,
    a higher score means "member", and the attack also gets an accuracy.

    Attributes:
        needs: What it cannot run without, from ``queries``, ``swaps``, ``auxiliary``, ``shadow``,
            ``recipe``, ``scores`` and ``twins``. Where one is missing, the report says so.
        share: Its part of the queries, if it needs any.
        cause: What a high score points to.
        by_default: Whether it runs without being named.
        libraries: The optional libraries that it imports when it is prepared.
    """

    needs: ClassVar[Collection[str]] = ()
    share: ClassVar[Share] = Share(weight=1)
    cause: ClassVar[Cause | None] = None
    by_default: ClassVar[bool] = True
    libraries: ClassVar[Collection[str]] = ()

    def __init__(self, knowledge: Knowledge) -> None:  # noqa: B027
        """Prepare. Raise ``NotApplicableError`` with a reason if the data does not allow it."""

    @abstractmethod
    def score(self, evidence: Evidence) -> Floats:
        """One score a user, higher for likelier members; NaN for one who cannot be scored."""


ONE_PATH = "Serve members and strangers by one path, from the history alone."
MEMORISED = Cause(
    "memorised-co-occurrences",
    "Submitting part of a member's history brings back the rest of it.",
    "Let no single user's data decide a recommendation: require several users behind each one (a "
    "minimum support), or regularise the model more. `recaudit defend` compares such fixes.",
)
