"""When a value of epsilon may be claimed."""

from __future__ import annotations

from dataclasses import dataclass, replace

from recaudit.data import Recommender

CATALOGUE = "The item catalogue is taken as public."


@dataclass(frozen=True)
class Guarantee:
    """User-level (``epsilon``, ``delta``)-privacy of a fitted model, held as its ``guarantee``.

    It must cover every score that the model gives for ``users=None``, an empty history included:
    adding or removing one training user, with all of their items, changes little.
    """

    epsilon: float
    delta: float
    from_system_entropy: bool
    """False if a seed decided the noise or the sampling: whoever knows it can take them out."""
    leaves_out: tuple[str, ...] = ()
    """A sentence for each thing, besides the catalogue, that is taken as public."""


def guarantee_of(model: Recommender) -> Guarantee | None:
    """That of the outermost model only, because a wrapper may learn from the members too."""
    guarantee = getattr(model, "guarantee", None)
    return guarantee if isinstance(guarantee, Guarantee) else None


@dataclass(frozen=True)
class Claim:
    """What may be said of a whole system. Both parts are ``None`` for a model without noise."""

    guarantee: Guarantee | None = None
    withheld: str | None = None
    """Why a private model's guarantee does not hold for what is served."""

    def checked(self, epsilon_at_least: float | None) -> Claim:
        """The claim that is left after an audit, whose bound shows a fault if it is higher."""
        if self.guarantee and epsilon_at_least and epsilon_at_least > self.guarantee.epsilon:
            return Claim(
                withheld=f"The model claims an epsilon of {self.guarantee.epsilon:.3g}, but the "
                f"audit shows at least {epsilon_at_least:.3g}. Look for a fault in its noise."
            )
        return self


def claim_for(model: Recommender, *, one_path: bool) -> Claim:
    guarantee = guarantee_of(model)
    if guarantee is None:
        return Claim()
    if not one_path:
        return Claim(
            withheld="Training was private, but serving is not: whether an id is known, and "
            "which items members have, are outside the guarantee."
        )
    if not guarantee.from_system_entropy:
        return Claim(withheld="The noise came from a seed, and whoever knows it can take it out.")
    return Claim(replace(guarantee, leaves_out=(CATALOGUE, *guarantee.leaves_out)))
