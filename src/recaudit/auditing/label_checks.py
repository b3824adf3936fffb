"""The second condition of a pass: the labels fit the system.

Wrong labels mix the groups, so that even a blatant leak shows in no attack. What remains is its
trace within each group: two ways of serving, or non-members who are treated as members would be.
"""

from collections.abc import Iterator

import numpy as np

from recaudit.attacks.id_swap import comparable
from recaudit.auditing.challenge import Challenge
from recaudit.auditing.cross_fitting import FEWEST_USERS
from recaudit.auditing.findings import Finding, caveat
from recaudit.auditing.judging import Judgement
from recaudit.auditing.memorisation import Memory, memory_of_non_members
from recaudit.auditing.observations import Observations, Sample
from recaudit.auditing.scores import auc_of
from recaudit.auditing.serving_paths import cold_start_share, directions, relatedness, suit_others
from recaudit.auditing.two_paths import find_two_paths, share_bound_to_id
from recaudit.data import Evidence, ItemLists, ItemVectors
from recaudit.stats.proportions import at_least

_FALSE_ALARM = 1e-4
_SPLIT_FIRST = (
    "Run `recaudit split` first, train on its train.parquet alone, and audit with the members of "
    "that same split."
)


def misfits(
    observed: Observations, sample: Sample, challenge: Challenge, seed: int
) -> Iterator[Finding]:
    sample = sample.take(np.flatnonzero(~sample.labelled.failed))
    if min(sample.labelled.is_member.sum(), np.sum(~sample.labelled.is_member)) < FEWEST_USERS:
        return
    if observed.run.rechecked is None and suit_others(sample.evidence, observed.own_vectors):
        yield _LISTS_OF_OTHERS
        return
    non_members = sample.evidence.take(np.flatnonzero(~sample.labelled.is_member))
    if known := _known_by_id(observed, non_members):
        yield known
        return
    memory = memory_of_non_members(observed, sample, seed)
    if memory is not None and memory.is_plain:
        yield _memorised(memory)
        return
    doubt = _memorised(memory) if memory else find_two_paths(observed, sample, challenge, seed)
    if doubt and not challenge.confirmed:
        fix = f"{doubt.fix} If the labels are right, show it with --training-data."
        yield doubt.model_copy(update={"fix": fix})
    elif doubt:
        yield caveat(
            code="rests-on-training-data",
            message=f"{doubt.message} The training data says that the labels are right, and a "
            "pass rests on that file.",
            fix="Make sure that it holds the very rows that this model was trained on.",
        )


def swapped(observed: Observations, judgement: Judgement) -> Iterator[Finding]:
    """An attack that points to a cause scores members high, and never the other way round."""
    if not judgement.tprs:
        return
    labelled = judgement.labelled
    areas = [auc_of(labelled.rocs(name)) for name in observed.suite.causes]
    if any(area.high < 0.4 for area in areas) and not any(area.low > 0.6 for area in areas):
        yield caveat(
            code="labels-swapped",
            unmet="labels",
            message="The non-members look trained on, and the members do not. The labels are "
            "probably swapped; any leak is real either way.",
            fix="Check that --members lists the users who were trained on, or marks them with 1.",
        )


def _memorised(memory: Memory) -> Finding:
    return caveat(
        code="non-members-memorised",
        unmet="labels",
        message=f"The model seems to have been trained on the non-members: {memory.evidence}. "
        "That happens if the users were split after training, or the labels are another split's.",
        fix=_SPLIT_FIRST,
    )


def _known_by_id(observed: Observations, non_members: Evidence) -> Finding | None:
    vectors, swap = observed.own_vectors, non_members.swap
    if swap is not None:
        if not (
            share_bound_to_id(non_members) > 0.6 or _id_tells_of_the_rest(non_members, vectors)
        ):
            return None
        seen = "one history gets another reply under a non-member's id than under other ids"
        instead = "clear any cache of lists, and leave the stored history out of the audited target"
    elif not observed.run.by_id_alone:
        return None
    elif (personal := _share_personal(non_members, vectors)) > 0.15 and observed.run.takes_id:
        seen = "non-members get lists that suit their histories, from their ids alone"
        instead = "audit a target that takes the history in its request"
    else:
        # A few personal lists stand out once the default ones are set aside.
        rows = np.flatnonzero(cold_start_share(non_members, observed.knowledge.cold_start) < 0.5)
        few = _share_personal(non_members.take(rows), vectors) if len(rows) >= FEWEST_USERS else 0
        is_unanswered = observed.run.takes_history and (personal > 0.02 or few > 0.15)
        return _HISTORIES_UNANSWERED if is_unanswered else None
    return caveat(
        code="non-members-known",
        unmet="labels",
        message=f"The system knows the non-members by id: {seen}. That happens if the users were "
        "split after training, or the labels are another split's.",
        fix=f"{_SPLIT_FIRST} A service that merely looks histories up by id looks the same from "
        f"outside: in that case, {instead}.",
    )


def _id_tells_of_the_rest(users: Evidence, vectors: ItemVectors) -> bool:
    """Whether a user's own id brings a list nearer to the part of the history that was not sent."""
    assert users.swap is not None
    rest = directions(users.histories.without(users.swap.submitted), vectors)
    both = ItemLists.concat(comparable(users.swap.own, users.swap.other, users.histories))
    own, other = np.split(directions(both, vectors), 2)
    gain = np.nan_to_num(np.einsum("ij,ij->i", own - other, rest)).round(6)
    return bool(at_least(np.sum(gain > 0), int(np.count_nonzero(gain)), _FALSE_ALARM) > 0.7)


def _share_personal(users: Evidence, vectors: ItemVectors) -> float:
    def surely_suited(lists: ItemLists) -> float:
        suited = relatedness(users.histories, lists, vectors) > 0.9
        return float(at_least(suited.sum(), len(suited), _FALSE_ALARM))

    # Attributes and friends that were sent with the id can make a list suit its user too.
    anyway = 0.1 if users.twins is None else max(surely_suited(users.twins), 0.1)
    return surely_suited(users.lists) - anyway


_LISTS_OF_OTHERS = caveat(
    code="lists-of-other-users",
    unmet="labels",
    message="The lists are personal, but suit the users whom they are filed under no better than "
    "anyone else. The export probably has row numbers, or other ids, in place of user ids.",
    fix="Export the lists with the same user ids as the histories.",
)

_HISTORIES_UNANSWERED = caveat(
    code="histories-unanswered",
    unmet="access",
    message="Some non-members got lists that suit their histories, but submitted histories were "
    "answered too seldom to probe with. An outsider would try again until they were.",
    fix="Audit the model that makes those lists by itself, or while the target sheds no load.",
)
