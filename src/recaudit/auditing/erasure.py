"""Erased accounts that are provably still served, however few they are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from recaudit.attacks.id_swap import Gap
from recaudit.auditing.control import rate_apart_from_history
from recaudit.auditing.cross_fitting import FEWEST_USERS
from recaudit.auditing.findings import Finding
from recaudit.auditing.observations import Observations, Sample
from recaudit.auditing.serving_paths import cold_start_share, from_cold_start, relatedness, unusual
from recaudit.data import Flags
from recaudit.stats.proportions import chance_of_excess

_FALSE_ALARM = 1e-3
_ENOUGH_NON_MEMBERS = 100


def still_served(observed: Observations, sample: Sample, seed: int) -> str | None:
    """What erased users get that strangers do not. They stand in the members' place here.

    No control can be fitted to so few, so a sign counts unless it follows the strangers' histories.
    """
    sample = sample.take(np.flatnonzero(~sample.labelled.failed))
    erased = sample.labelled.is_member
    if not erased.any() or np.sum(~erased) < _ENOUGH_NON_MEMBERS:
        return None
    for what, flags, is_proof in _signs(observed, sample):
        hits, others = int(flags[erased].sum()), int(flags[~erased].sum())
        rate = flags[~erased].mean()
        stands_out = rate <= 0.001 or (rate <= 0.1 and flags[erased].mean() >= 0.5)
        chance = chance_of_excess(hits, erased.sum(), others, np.sum(~erased))
        is_telling = stands_out and chance < _FALSE_ALARM
        if is_telling and others >= FEWEST_USERS:
            strangers = sample.histories.take(np.flatnonzero(~erased))
            is_telling = rate_apart_from_history(flags[~erased], strangers, seed).low > rate / 10
        if hits and (is_proof or is_telling):
            return (
                f"{hits:,} of {erased.sum():,} erased users get {what}, as {others:,} of "
                f"{np.sum(~erased):,} non-members do"
            )
    return None


def marked(sample: Sample) -> Iterator[Finding]:
    """Anything else that is far commoner among erased users. Their histories may be its cause."""
    erased, others = (
        np.flatnonzero(group & ~sample.labelled.failed)
        for group in (sample.labelled.is_member, ~sample.labelled.is_member)
    )
    hits, mistakes = (sample.replies.token_counts(rows) for rows in (erased, others))
    commoner = np.flatnonzero(hits * len(others) > 10 * mistakes * len(erased))
    chances = chance_of_excess(hits[commoner], len(erased), mistakes[commoner], len(others))
    if chances.min(initial=1) * len(hits) < _FALSE_ALARM and len(commoner):
        best = commoner[chances.argmin()]
        part, _ = sample.replies.tokens[sample.replies.token_parts[best]]
        yield Finding(
            code="erased-users-stand-out",
            unmet="everyone",
            message=f"{hits[best]:,} of {len(erased):,} erased users share a mark that "
            f"{mistakes[best]:,} of {len(others):,} non-members have, in {part}.",
            fix="Answer an erased id just as any stranger's is answered.",
        )


def _signs(observed: Observations, sample: Sample) -> Iterator[tuple[str, Flags, bool]]:
    """Each with whether a single case proves it, because all non-members take another path."""
    evidence, strangers = sample.evidence, ~sample.labelled.is_member
    cold_start, answered = observed.knowledge.cold_start, evidence.lists.lengths > 0
    yield "a list", answered, not answered[strangers].any()
    all_default = from_cold_start(evidence, cold_start)[strangers & answered].all()
    yield "a list of their own", cold_start_share(evidence, cold_start) < 0.5, bool(all_default)
    related = relatedness(evidence.histories, evidence.lists, observed.own_vectors)
    yield "a list that suits their history", related > 0.95, False
    if (swap := evidence.swap) is not None:
        looked_up = cold_start_share(replace(evidence, lists=swap.bare), cold_start) < 0.5
        yield "a list of their own from the id alone", looked_up, False
        gap = Gap.between(swap.own, swap.other, evidence.histories)
        for moved in gap.items, gap.scores * (gap.own_items == 0):
            beyond_noise = moved > np.quantile(moved[strangers], 0.99)
            yield "another reply under their id than under others", beyond_noise, False
    for field in () if evidence.fields is None else evidence.fields:
        yield (
            f"a list with an unusual value of {field.name}",
            unusual(field, strangers) & answered,
            False,
        )
