"""The debiased attack of Wang et al. (2022), as published."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from recaudit.attacks.disentangler import HIDDEN, Disentangler
from recaudit.attacks.shadow_examples import Features
from recaudit.data import Evidence, Floats, Knowledge
from recaudit.progress import track

_PAIRS_A_BATCH = 256
_MOST_PAIRS_AN_EPOCH = 2048
_EPOCHS_A_PHASE = 10
_TRUTH_RATE = 0.05
# The decoder's error has unit variance, so the latents ignore whatever varies less than that.
_FEATURE_SIZE = 2


class DLMIA:
    """A shadow-trained classifier on latents that are learned from shadow and target alike."""

    threshold = 0.0
    departures = (
        "It follows the published description, not the released code: target labels never reach "
        "training, the last epoch is reported, and predictions use the latents' means.",
        f"The encoder has one hidden layer; it and the decoder's three have {HIDDEN} units.",
        f"A batch holds {_PAIRS_A_BATCH} shadow users and as many target users, and an epoch is "
        f"a fresh draw of at most {_MOST_PAIRS_AN_EPOCH:,} from each side.",
        "Weights are sigmoid(Linear(p)) over their batch mean, so that training cannot shrink "
        f"them all to nothing. Each p starts at 1 and is estimated by Adam at {_TRUTH_RATE}.",
        f"Each data set's features are scaled to a root mean square of {_FEATURE_SIZE}.",
    )

    def __init__(
        self, knowledge: Knowledge, *, pretraining_epochs: int = 200, epochs: int = 100
    ) -> None:
        self._features = features = Features.of(knowledge)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(knowledge.seed)
            training = _Training(features, np.random.default_rng(knowledge.seed))
            training.run(pretraining_epochs, epochs)
        self._network = training.network
        self.truth_levels = training.truth.detach().numpy()
        """The estimate p of each shadow user, then of each sampled target user."""

    def score(self, evidence: Evidence) -> Floats:
        with torch.no_grad():
            latents = self._network.encode(_inputs(self._features.of_users(evidence)))
            logits = self._network.classifier(latents)
        return np.asarray((logits[:, 1] - logits[:, 0]).numpy(), np.float64)


def _inputs(features: Floats) -> Tensor:
    scale = _FEATURE_SIZE * math.sqrt(features.shape[1])
    return torch.as_tensor(features * scale, dtype=torch.float32)


class _Training:
    """Rows are the shadow users, then the target users. Only the former have labels."""

    def __init__(self, features: Features, rng: np.random.Generator) -> None:
        self.rng = rng
        self.inputs = _inputs(np.concatenate([features.shadow, features.target]))
        self.labels = torch.tensor(features.is_member, dtype=torch.int64)
        self.sides = np.split(np.arange(len(self.inputs)), [len(self.labels)])
        self.network = network = Disentangler(self.inputs.shape[1])
        self.truth = nn.Parameter(torch.ones(len(self.inputs)))
        self.weigher = nn.Linear(1, 1)
        nn.init.ones_(self.weigher.weight)
        nn.init.zeros_(self.weigher.bias)
        by_adam = nn.ModuleList([network.encoder, network.decoder, self.weigher])
        self.optimisers = (
            torch.optim.Adam(by_adam.parameters(), 0.001, fused=True),
            torch.optim.SGD(network.classifier.parameters(), 0.01, momentum=0.7, fused=True),
        )

    def run(self, pretraining_epochs: int, epochs: int) -> None:
        for _ in track(range(pretraining_epochs), "Pretraining DL-MIA"):
            self._descend(weighted=False)
        pretrained = self.network.encode(self.inputs)
        estimator = torch.optim.Adam([self.truth], _TRUTH_RATE)
        for _ in track(range(epochs // (2 * _EPOCHS_A_PHASE)), "Reweighting DL-MIA"):
            for _ in range(_EPOCHS_A_PHASE):
                self._descend(weighted=True)
            self._estimate(pretrained, estimator)

    def _descend(self, *, weighted: bool) -> None:
        pairs = min(max(map(len, self.sides)), _MOST_PAIRS_AN_EPOCH)
        # Resizing repeats the smaller side.
        drawn = np.stack([np.resize(self.rng.permutation(side), pairs) for side in self.sides])
        for batch in torch.from_numpy(drawn).tensor_split(math.ceil(pairs / _PAIRS_A_BATCH), 1):
            rows, shadow = batch.flatten(), batch[0]
            latents, losses = self.network.draw(self.inputs[rows], self.rng)
            logits = self.network.classifier(latents[: len(shadow)])
            errors = cross_entropy(logits, self.labels[shadow], reduction="none")
            weights = torch.ones(len(rows))
            if weighted:
                weights = torch.sigmoid(self.weigher(self.truth.detach()[rows, None]))[:, 0]
                weights = weights / weights.mean()
            loss = (weights @ losses + weights[: len(shadow)] @ errors) / len(shadow)
            torch.autograd.backward(loss)
            for optimiser in self.optimisers:
                optimiser.step()
                optimiser.zero_grad()

    def _estimate(self, pretrained: Tensor, estimator: torch.optim.Optimizer) -> None:
        with torch.no_grad():
            logits = self.network.classifier(self.network.encode(self.inputs))
            labels = torch.cat([self.labels, logits[len(self.labels) :].argmax(1)])
            before = cross_entropy(self.network.classifier(pretrained), labels, reduction="none")
            after = cross_entropy(logits, labels, reduction="none")
        for _ in range(_EPOCHS_A_PHASE):
            gaps = (self.truth * before - after).square()
            estimator.zero_grad()
            torch.autograd.backward([gaps[side].mean() for side in self.sides])
            estimator.step()
