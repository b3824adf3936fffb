"""The attackers who know some members, and learn from them how to find the others."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from recaudit.attacks.reply_features import ReplyFeatures
from recaudit.auditing.cross_fitting import assign_folds, boosted_trees, cross_fit
from recaudit.auditing.scores import LabelledScores
from recaudit.data import Codes, Flags, Floats

COMBINED, WHOLE_REPLY = "combined", "whole-reply"
LEARNED = {
    WHOLE_REPLY: "What does an attacker who knows some members learn from all that a reply holds?",
    COMBINED: "What does an attacker who already knows some members learn from all the scores?",
}

_NUMBERS_KEPT, _TOKENS_KEPT = 24, 16
_QUANTILES = np.array([0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99])
_ROWS_FOR_QUANTILES = 1_000
_NEARLY_AS_TELLING = 0.8


def with_combined(labelled: LabelledScores, context: Floats, seed: int) -> LabelledScores:
    """``context`` holds history features, which tell the model how far to trust each score."""
    rng = np.random.default_rng(seed)
    largest = float(np.finfo(np.float32).max)
    # Not a fitted score, through which one fold's labels would reach the other's model.
    scores = np.column_stack(
        [s for name, s in labelled.scores.items() if name not in labelled.folds]
    )
    scores[labelled.failed] = np.nan
    features = np.hstack([np.nan_to_num(scores.clip(-largest, largest), nan=-largest), context])
    folds = assign_folds(labelled.is_member, rng)
    fitted = cross_fit(boosted_trees, features, labelled.is_member, folds, rng)
    return _with(labelled, COMBINED, fitted, folds)


def with_whole_reply(
    labelled: LabelledScores, rows: Codes, replies: ReplyFeatures, seed: int
) -> LabelledScores:
    """``replies`` describe ``rows``. Any other users are in no fold, and so are not judged."""
    rng, is_member = np.random.default_rng([seed, 5]), labelled.is_member[rows]
    scores, folds = np.full(len(labelled.is_member), np.nan), np.full(len(labelled.is_member), -1)
    folds[rows] = assign_folds(is_member, rng)
    places = np.arange(len(rows))
    scores[rows] = cross_fit(lambda: _ReplyReader(replies), places, is_member, folds[rows], rng)
    return _with(labelled, WHOLE_REPLY, scores, folds)


def telling_parts(replies: ReplyFeatures, is_member: Flags) -> list[str]:
    """The parts of the reply that, taken alone, tell the groups apart best."""
    weights = np.where(is_member, 1 / is_member.sum(), -1 / np.sum(~is_member))
    gaps = [np.abs(weights @ beyond) for beyond in _beyond_quantiles(replies.numbers)]
    found = [*zip(np.max(gaps, axis=0), replies.number_parts, strict=True)]
    found += [(np.abs(weights @ matrix).max(initial=0), name) for name, matrix in replies.tokens]
    least = _NEARLY_AS_TELLING * max(found)[0]
    return list(dict.fromkeys(name for gap, name in sorted(found, reverse=True) if gap >= least))


def _with(labelled: LabelledScores, name: str, scores: Floats, folds: Codes) -> LabelledScores:
    return replace(
        labelled, scores=labelled.scores | {name: scores}, folds=labelled.folds | {name: folds}
    )


class _ReplyReader:
    """Boosted trees on the numbers and tokens that tell most, and on sums over all of them.

    A mark may be one token in a million, or be spread thinly over thousands.
    """

    def __init__(self, replies: ReplyFeatures) -> None:
        self._replies = replies

    def fit(self, rows: Codes, is_member: Flags) -> None:
        numbers = self._replies.numbers[rows]
        contrasts = [np.abs(_contrast(flags, is_member)) for flags in _beyond_quantiles(numbers)]
        self._numbers = np.argsort(-np.max(contrasts, axis=0), kind="stable")[:_NUMBERS_KEPT]
        middles = np.median(numbers[:: -(-len(rows) // _ROWS_FOR_QUANTILES)], axis=0)
        self._blocks: list[Any] = [matrix for _, matrix in self._replies.tokens]
        ranked = [
            (-contrast[column], block, column)
            for block, contrast in enumerate(
                np.abs(_contrast(matrix[rows], is_member)) for matrix in self._blocks
            )
            for column in np.argsort(-contrast, kind="stable")[:_TOKENS_KEPT]
        ]
        self._tokens = [(block, column) for _, block, column in sorted(ranked)[:_TOKENS_KEPT]]
        self._blocks.append(self._replies.numbers > middles)
        # Each half's sums use the other's weights, or the trees would trust them too much.
        halves = np.arange(len(rows)) % 2 == 0, np.arange(len(rows)) % 2 == 1
        self._weights = [
            [_log_ratios(block[rows[half]], is_member[half]) for block in self._blocks]
            for half in halves
        ]
        sums = np.where(halves[0][:, None], self._sums(rows, 1), self._sums(rows, 0))
        self._trees = boosted_trees().set_params(min_samples_leaf=5, l2_regularization=1.0)
        self._trees.fit(self._columns(rows, sums), is_member)

    def decision_function(self, rows: Codes) -> Any:
        sums = (self._sums(rows, 0) + self._sums(rows, 1)) / 2
        return self._trees.decision_function(self._columns(rows, sums))

    def _sums(self, rows: Codes, half: int) -> Floats:
        pairs = zip(self._blocks, self._weights[half], strict=True)
        return np.column_stack([block[rows] @ weights for block, weights in pairs])

    def _columns(self, rows: Codes, sums: Floats) -> Floats:
        tokens = [self._blocks[b][:, [column]].toarray()[rows] for b, column in self._tokens]
        return np.hstack([self._replies.numbers[np.ix_(rows, self._numbers)], *tokens, sums])


def _beyond_quantiles(numbers: Floats) -> Any:
    sample = np.sort(numbers[:: -(-len(numbers) // _ROWS_FOR_QUANTILES)], axis=0)
    for quantile in _QUANTILES:
        yield numbers > sample[int(quantile * len(sample))]


def _shares(flags: Any, is_member: Flags) -> tuple[Floats, Floats]:
    """How many of each group have each column's flag."""
    return is_member.astype(np.float32) @ flags, (~is_member).astype(np.float32) @ flags


def _contrast(flags: Any, is_member: Flags) -> Floats:
    """How much commoner each flag is among members, in standard errors."""
    (members, others), share = _shares(flags, is_member), is_member.mean()
    both = members + others
    spread = np.sqrt(both * (1 - both / len(is_member)) * share * (1 - share) + 0.5)
    return np.asarray((members - both * share) / spread)


def _log_ratios(flags: Any, is_member: Flags) -> Floats:
    """Naive Bayes weights, shrunk towards 0 where a flag is rare or its contrast is slight."""
    (members, others), share = _shares(flags, is_member), is_member.mean()
    ratios = np.log((members / share + 4) / (others / (1 - share) + 4))
    squared = _contrast(flags, is_member) ** 2
    return np.asarray(ratios * squared / (squared + 2), np.float32)
