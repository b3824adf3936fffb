"""Running several attacks over the same evidence, a batch of users at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from recaudit import progress
from recaudit.data import Attack, Evidence, Floats, Knowledge
from recaudit.errors import InputError, NotApplicableError
from recaudit.registry import ATTACKS

ONLY_WHEN_NAMED = ("st-mia", "dl-mia")
BATCH_USERS = 16_384


@dataclass(frozen=True)
class Scored:
    scores: dict[str, Floats]
    attacks: dict[str, Attack]
    not_run: dict[str, str]
    probed: bool
    """Whether any attack submitted histories."""


def score_all(names: Sequence[str] | None, knowledge: Knowledge, evidence: Evidence) -> Scored:
    """With ``names=None``, every attack that needs no shadow model and that the inputs allow."""
    if names is None:
        names = [name for name in ATTACKS.names if name not in ONLY_WHEN_NAMED]
    attacks: dict[str, Attack] = {}
    not_run: dict[str, str] = {}
    for name in progress.track(names, "Preparing attacks"):
        try:
            attacks[name] = ATTACKS[name](knowledge)
        except NotApplicableError as reason:
            not_run[name] = str(reason)
    scores: dict[str, Floats] = {name: np.empty(len(evidence)) for name in attacks}
    asked = 0 if knowledge.prober is None else knowledge.prober.asked
    with progress.task("Attacking", len(evidence) * len(attacks)) as advance:
        for rows, batch in batches(evidence):
            for name, attack in attacks.items():
                scores[name][rows] = _checked(name, attack.score(batch), len(batch))
                advance(len(batch))
    probed = knowledge.prober is not None and knowledge.prober.asked > asked
    return Scored(scores, attacks, not_run, probed)


def batches(evidence: Evidence) -> Iterator[tuple[slice, Evidence]]:
    for start in range(0, len(evidence), BATCH_USERS):
        rows = slice(start, min(start + BATCH_USERS, len(evidence)))
        yield rows, evidence.take(np.arange(rows.start, rows.stop))


def _checked(name: str, scores: Floats, users: int) -> Floats:
    if np.shape(scores) != (users,):
        raise InputError(
            f"The attack '{name}' gave scores of shape {np.shape(scores)} for {users} users. "
            "Return one number a user."
        )
    return scores
