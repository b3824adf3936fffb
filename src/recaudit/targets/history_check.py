"""Whether a target's lists follow the history that is submitted."""

from collections.abc import Callable

import numpy as np

from recaudit.data import Answers, Codes, Floats, ItemLists, Outcome
from recaudit.errors import RecauditError

_CANDIDATES = 24
_REPEATS = 12
_PERMUTATIONS = 2000
CHECK_QUERIES = 2 * (_CANDIDATES + _REPEATS)


def follows_history(
    ask: Callable[[ItemLists], Answers], histories: ItemLists, random: np.random.Generator
) -> bool:
    """Find the two histories whose lists differ most, then see whether they do so again.

    ``ask`` puts each row under a fresh id. The second step is a permutation test on new answers,
    so a target that is merely random passes it about once in 2,000 times.
    """
    candidates = random.permutation(np.flatnonzero(histories.lengths))[:_CANDIDATES]
    if len(candidates) < 2:
        return False
    similarity, _ = _similarities(ask(histories.take(np.tile(candidates, 2))))
    across = similarity[: len(candidates), len(candidates) :]
    contrast = across.diagonal()[:, None] + across.diagonal() - across - across.T
    if contrast.max() < 1e-9:
        return False
    pair = candidates[list(np.unravel_index(contrast.argmax(), contrast.shape))]

    sides = random.permutation(np.repeat([0, 1], _REPEATS))
    similarity, heard = _similarities(ask(histories.take(pair[sides])))
    similarity, sides = similarity[np.ix_(heard, heard)], sides[heard]
    signs = sides - sides.mean()
    shuffled = random.permuted(np.tile(signs, (_PERMUTATIONS, 1)), axis=1)
    # One regrouping in a million is the true one, and could never be beaten.
    shuffled = shuffled[np.abs(shuffled @ signs) < signs @ signs - 1e-9]
    by_chance = ((shuffled @ similarity) * shuffled).sum(axis=1)
    return bool(signs @ similarity @ signs > by_chance.max(initial=0) + 1e-9)


def _similarities(answers: Answers) -> tuple[Floats, Codes]:
    """The cosine between each two lists, weighted by rank, and the rows that are no outage."""
    lists, heard = answers.lists, np.flatnonzero(answers.outcomes != Outcome.FAILED)
    if len(heard) < 0.75 * len(lists):
        raise RecauditError(
            "Too many requests failed to tell whether the target answers a submitted history. "
            "Run again when it is steady."
        )
    items, columns = np.unique(lists.items, return_inverse=True)
    weights = np.zeros((len(lists), len(items)))
    weights[lists.owners, columns] = 1 / np.log2(2 + lists.positions)
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-9)
    return weights @ weights.T, heard
