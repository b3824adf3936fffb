"""Training a neural recommender with differential privacy for each user."""

from dataclasses import dataclass

from recaudit.data import Recommender
from recaudit.defences.design import Design
from recaudit.defences.dp_sgd.models import PRIVATE_VERSIONS
from recaudit.errors import InputError


@dataclass(frozen=True)
class DPSGD:
    """Trains a narrower network by DP-SGD, with the user as the unit of privacy."""

    epsilon: float = 3.0

    def apply(self, design: Design) -> Design:
        if design.model not in PRIVATE_VERSIONS:
            raise InputError(
                f"The defence 'dp-sgd' cannot train '{design.model}'. Choose a model from "
                f"{', '.join(PRIVATE_VERSIONS)}."
            )
        if design.wrappers:
            raise InputError("The defence 'dp-sgd' replaces the model. Name it before the others.")

        def private(_: Recommender) -> Recommender:
            return PRIVATE_VERSIONS[design.model](epsilon=self.epsilon, device=design.device)

        return design.wrapped(private).on_one_path()
