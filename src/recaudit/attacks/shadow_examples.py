"""What the attacks with a shadow model learn from: labelled shadow users, unlabelled targets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recaudit.data import Evidence, Flags, Floats, ItemLists, ItemVectors, Knowledge, ShadowExamples
from recaudit.errors import NotApplicableError
from recaudit.recommenders.building import build, is_sequential
from recaudit.recommenders.ranking import recommend
from recaudit.vectors import centroids

_MOST_SHADOW_USERS = 10_000
_FEWEST_IN_A_GROUP = 10


def differences(histories: ItemLists, lists: ItemLists, vectors: ItemVectors) -> Floats:
    """Each history's centroid minus its list's; a row of NaN where either has none."""
    return np.subtract(centroids(histories, vectors), centroids(lists, vectors), dtype=np.float32)


def train_shadow(knowledge: Knowledge) -> ShadowExamples:
    """Train on half of the auxiliary users, and give the other half the popular items."""
    rng = np.random.default_rng(knowledge.seed)
    users = rng.permutation(np.flatnonzero(knowledge.background.lengths))[:_MOST_SHADOW_USERS]
    is_member = np.arange(len(users)) < len(users) // 2
    _require_both_groups(is_member)
    histories = knowledge.background.take(users)
    rows = np.flatnonzero(is_member)
    members = histories.take(rows)
    model = build(knowledge.shadow_model, device=knowledge.device)
    if is_sequential(knowledge.shadow_model) and not knowledge.ordered:
        raise NotApplicableError(
            f"the shadow model {knowledge.shadow_model} needs histories with a time or a position"
        )
    model.fit(members, seed=knowledge.seed)
    popular = ItemLists.from_rows([members.most_common(knowledge.top_n)], members.n_items)
    newcomers = popular.take(np.zeros(len(users) - len(rows), np.int64))
    lists = ItemLists.concat([recommend(model, members, rows, knowledge.top_n), newcomers])
    return ShadowExamples(differences(histories, lists, knowledge.vectors), is_member)


@dataclass(frozen=True, eq=False)
class Features:
    """Shadow and target features, scaled to a mean squared length of 1.

    The published learning rates suit features of about that size, whereas item vectors may come
    in any unit.
    """

    shadow: Floats
    is_member: Flags
    target: Floats
    """The sample of audited users, less those who cannot be scored."""
    vectors: ItemVectors
    target_unit: float

    @classmethod
    def of(cls, knowledge: Knowledge) -> Features:
        examples = knowledge.shadow or train_shadow(knowledge)
        sample, vectors = knowledge.sample, knowledge.vectors
        if examples.features.shape[1] != vectors.dimensions:
            raise NotApplicableError("the shadow's item vectors differ in size from the target's")
        usable = np.isfinite(examples.features).all(axis=1)
        shadow, is_member = examples.features[usable], examples.is_member[usable]
        _require_both_groups(is_member)
        target = differences(sample.histories, sample.lists, vectors)
        target = target[np.isfinite(target).all(axis=1)]
        if not len(target):
            raise NotApplicableError("no audited user has item vectors in both history and list")
        # A shadow handed in may come from another data set, and so be in another unit.
        unit = _typical_length(target if knowledge.shadow else shadow)
        scaled = (shadow / _typical_length(shadow)).astype(np.float32)
        return cls(scaled, is_member, target / unit, vectors, unit)

    def of_users(self, evidence: Evidence) -> Floats:
        return differences(evidence.histories, evidence.lists, self.vectors) / self.target_unit


def _typical_length(features: Floats) -> float:
    return float(np.sqrt(np.square(features, dtype=np.float64).sum(axis=1).mean())) or 1.0


def _require_both_groups(is_member: Flags) -> None:
    if min(is_member.sum(), (~is_member).sum()) < _FEWEST_IN_A_GROUP:
        raise NotApplicableError(
            f"needs {_FEWEST_IN_A_GROUP} shadow members and as many non-members: "
            "give more auxiliary users"
        )
