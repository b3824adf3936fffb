"""Whether a recommender knows how a user's history goes on."""

import numpy as np

from recaudit.attacks import MEMORISED, Attack
from recaudit.data import Codes, Evidence, Floats, ItemLists, Knowledge
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.ranking import recommend

_LONGEST_PART = 100
_WEIGHT_OF_LATER_ITEMS = 0.25


class PrefixProbe(Attack):
    """Submits beginnings of a user's history, and sees whether what followed comes back.

    A returned item counts by how surprising it is to a reference model of other users. The next
    item counts most, since a sequential model memorises it; the later ones tell on other models.
    """

    needs = ("queries",)
    cause = MEMORISED

    def __init__(self, knowledge: Knowledge) -> None:
        assert knowledge.prober is not None
        self._prober, self._queries = knowledge.prober, knowledge.prober.budget
        background = knowledge.background
        self._keys = np.random.default_rng(knowledge.seed).integers(2, size=background.n_items)
        parts = [background]
        if not knowledge.has_auxiliary:
            # The audited users are in the background, so each is judged by the half without them.
            halves = self._folds(background, 2)
            parts = [background.take(np.flatnonzero(halves != half)) for half in (0, 1)]
        self._references = [_Reference(part, knowledge.top_n) for part in parts]

    def score(self, evidence: Evidence) -> Floats:
        """NaN for a history of one item, which has no beginning."""
        return np.concatenate([np.empty(0), *map(self._score, evidence.in_steps())])

    def _folds(self, histories: ItemLists, folds: int) -> Codes:
        return histories.sums(self._keys[histories.items]).astype(np.int64) % folds

    def _score(self, evidence: Evidence) -> Floats:
        histories = evidence.histories
        counts = np.clip(histories.lengths - 1, 0, self._queries)
        queries = ItemLists.from_lengths(counts, np.zeros(counts.sum(), np.int32), 1)
        askers = queries.owners
        cuts = (queries.positions + 1) * histories.lengths[askers] // (counts[askers] + 1)
        whole = histories.take(askers)
        ahead = whole.positions - cuts[whole.owners]
        prefixes = whole.keep((ahead < 0) & (ahead >= -_LONGEST_PART))
        later = whole.keep((ahead >= 0) & (ahead < _LONGEST_PART))

        returned = _attention(self._prober.ask(evidence.users[askers], prefixes).find(later))
        expected = np.empty(len(returned))
        folds = self._folds(histories, len(self._references))[askers]
        for fold, reference in enumerate(self._references):
            rows = np.flatnonzero(folds == fold)
            chances = reference.chances(prefixes.take(rows), later.take(rows))
            expected[folds[later.owners] == fold] = chances
        surprise = np.log1p(returned / expected)
        of_next = surprise[later.offsets[:-1]]
        return queries.means(of_next + _WEIGHT_OF_LATER_ITEMS * later.means(surprise))


class _Reference:
    """An even mixture of ICF and popularity, fitted on other users."""

    def __init__(self, histories: ItemLists, top_n: int) -> None:
        self._model, self._top_n = ItemCF(), top_n
        self._model.fit(histories)
        counts = histories.item_counts() + 1
        self._shares = counts / counts.sum()

    def chances(self, prefixes: ItemLists, later: ItemLists) -> Floats:
        ranks = recommend(self._model, prefixes, None, self._top_n).find(later)
        return np.asarray((_attention(ranks) + self._shares[later.items]) / 2)


def _attention(ranks: Codes) -> Floats:
    """A list read as a distribution: Zipf's law, adding up to about 1 over 100 places."""
    return np.where(ranks >= 0, 1 / (4.2 * (ranks + 2)), 0)
