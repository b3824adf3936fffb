"""The debiased attack of Wang et al. (2022), as published."""

from recaudit.attacks import Attack
from recaudit.attacks.shadow_examples import Features
from recaudit.data import Evidence, Floats, Knowledge


class DLMIA(Attack):
    """A shadow-trained classifier on latents that are learned from shadow and target alike."""

    needs = ("shadow",)
    by_default = False
    libraries = ("torch",)
    threshold = 0.0
    departures = (
        "It follows the published description, not the released code: target labels never reach "
        "training, the last epoch is reported, and predictions use the latents' means.",
        "The encoder has one hidden layer; it and the decoder's three have 64 units.",
        "A batch holds 256 shadow users and as many target users, and an epoch is "
        "a fresh draw of at most 2,048 from each side.",
        "Weights are sigmoid(Linear(p)) over their batch mean, so that training cannot shrink "
        "them all to nothing. Each p starts at 1 and is estimated by Adam at 0.05.",
        "Each data set's features are scaled to a root mean square of 2.",
    )

    def __init__(
        self, knowledge: Knowledge, *, pretraining_epochs: int = 200, epochs: int = 100
    ) -> None:
        # Only here, so that every audit can read the declarations above without PyTorch.
        from recaudit.attacks.dl_mia_network import trained

        self._features = Features.of(knowledge)
        self._training = trained(self._features, knowledge.seed, pretraining_epochs, epochs)
        self.truth_levels = self._training.truth.detach().numpy()
        """The estimate p of each shadow user, then of each sampled target user."""

    def score(self, evidence: Evidence) -> Floats:
        return self._training.log_odds(self._features.of_users(evidence))
