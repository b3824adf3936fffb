"""Training a neural recommender with differential privacy for each user."""

from dataclasses import dataclass

from recaudit.data import Recommender
from recaudit.defences.dp_sgd.models import PRIVATE_VERSIONS
from recaudit.defences.dp_sgd.training import EPSILONS
from recaudit.defences.naming import require_within
from recaudit.errors import InputError
from recaudit.serving.design import Design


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
        require_within("dp-sgd", self.epsilon, *EPSILONS)
        undefended = None if design.wrappers else vars(design.build())

        def private(model: Recommender) -> Recommender:
            if design.newcomers is None or vars(model) != undefended:
                raise InputError(
                    "The defence 'dp-sgd' trains a network of its own. Name it first, and join it "
                    "only with 'floor' or with a way of serving."
                )
            return PRIVATE_VERSIONS[design.model](epsilon=self.epsilon, device=design.device)

        return design.wrapped(private).on_one_path()
