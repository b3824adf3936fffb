"""Who is audited and in which group: by a list of members or a date, checked against training."""

from dataclasses import replace
from typing import Any

import numpy as np

from recaudit import tables
from recaudit.api.reading import Reader
from recaudit.auditing.challenge import Challenge, Group
from recaudit.auditing.findings import caveat
from recaudit.data import Aligned, Flags, UserLists
from recaudit.engine.access import Record
from recaudit.engine.options import Time
from recaudit.engine.run import require_both_groups
from recaudit.errors import InputError

_MOST_MEMBERS_ABSENT = 0.01
_MEMBERS_COMPARED = 2_000
_SPLIT_TOO_LATE = "The users were probably split after training."
_SAME_IDS = "Export it with the same ids as the histories."
_NOT_RANDOMISED = caveat(
    "not-randomised",
    "The groups were not randomised: users first seen after training count as non-members, and "
    "everyone else is assumed to have been trained on.",
    "Hold out a random group before the next training run, with `recaudit split`.",
)


def read_challenge(
    reader: Reader,
    histories: UserLists,
    *,
    members: Any,
    trained_until: Time | None,
    erased: Any = None,
    training_data: tables.Table | None = None,
) -> Challenge:
    if (members is None) == (trained_until is None):
        raise InputError("Say who was trained on with either --members or --trained-until.")
    if members is None:
        is_member = _seen_before(reader, histories, trained_until)
        labelled = np.ones_like(is_member)
    else:
        is_member, labelled = reader.labels(histories, members)
    gone, unknown = np.zeros_like(is_member), None
    if erased is not None:
        listed = reader.read("erased", tables.read_user_ids, erased)
        codes = reader.find_users("erased", listed, histories)
        gone[codes[codes >= 0]] = True
        unknown = listed.subset(np.flatnonzero(codes < 0))
    labelled |= gone
    reader.record += Record({"users with a history but no label, not audited": np.sum(~labelled)})
    challenge = Challenge.of(histories, is_member, gone, labelled)
    require_both_groups(challenge, reader.record)
    confirmed = training_data is not None and _confirms(reader, training_data, challenge)
    return replace(challenge, confirmed=confirmed, erased_without_history=unknown)


def _seen_before(reader: Reader, histories: UserLists, trained_until: Any) -> Flags:
    until = tables.parse_time(trained_until)
    if histories.times is None:
        raise InputError(
            histories.time_problem
            or f"{reader.record.name('histories')} has no times, which --trained-until needs. "
            "Name the column with --time-column, or give --members."
        )
    reader.record += Record(findings=(_NOT_RANDOMISED,))
    return histories.times[:, 0] <= until


def _confirms(reader: Reader, training_data: tables.Table, challenge: Challenge) -> bool:
    """Erased users may be in the rows or not. A contradiction is noted, and prevents a pass."""
    histories = challenge.histories
    table = reader.histories(training_data, "training-data")
    trained = Aligned(table, challenge.users, histories.items)
    is_member, is_non_member = challenge.flags(Group.MEMBERS), challenge.flags(Group.NON_MEMBERS)
    is_there = trained.user_codes >= 0
    intruders, absent = np.sum(is_there & is_non_member), np.sum(~is_there & is_member)
    reader.record += Record({"members who are not in the training data": absent})
    present = np.flatnonzero(is_there & is_member)
    rows = np.sort(np.random.default_rng(0).permutation(present)[:_MEMBERS_COMPARED])
    own = histories.rows(challenge.rows[rows])
    unlike = np.sum(own.sums(trained.rows(rows).find(own) >= 0) == 0)

    members, non_members = is_member.sum(), is_non_member.sum()
    seen = f"holds {intruders:,} of the {non_members:,} non-members, and lacks {absent:,} of the "
    seen += f"{members:,} members"
    fix = "Label as members just the users who are in it, and train again if none are left out."
    if intruders > non_members / 2 and absent > members / 2 and len(present) < members / 10:
        mistake, fix = "The labels are probably swapped.", "Mark those who were trained on with 1."
    elif intruders:
        mistake = "The labels are probably another split's." if absent else _SPLIT_TOO_LATE
    elif absent > _MOST_MEMBERS_ABSENT * members:
        mistake = "The labels are another model's, or training leaves some users out."
    elif unlike > len(rows) / 10:
        seen = f"shares no item with the histories of {unlike / len(rows):.0%} of the members"
        mistake, fix = "Its ids probably stand for other users or items.", _SAME_IDS
    else:
        return True
    message = f"The training data {seen}. {mistake}"
    reader.record += Record(findings=(caveat("labels-contradicted", message, fix, "labels"),))
    return False
