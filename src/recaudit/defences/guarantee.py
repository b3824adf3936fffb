"""When a value of epsilon may be claimed."""

from dataclasses import dataclass

from recaudit.data import Recommender

CATALOGUE = "The item catalogue is taken as public."


@dataclass(frozen=True)
class Guarantee:
    """User-level differential privacy of a fitted model, which holds it as ``guarantee``.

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


def objection(guarantee: Guarantee, *, one_path: bool) -> str | None:
    """Why the model's guarantee says nothing about what is served, if so."""
    if not one_path:
        return (
            "Training was private, but serving is not: whether an id is known, and the "
            "popularity counts, are outside the guarantee."
        )
    if not guarantee.from_system_entropy:
        return "The noise came from a seed, and whoever knows the seed can take it out."
    return None
