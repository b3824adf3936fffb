"""Checking the labels against the rows that were really trained on."""

from typing import Any

import numpy as np

from recaudit.api.groups import Cohort
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.reading import read_histories
from recaudit.data import Aligned, UserLists

_MOST_MEMBERS_ABSENT = 0.01
_MEMBERS_COMPARED = 2_000


def confirms_labels(table: Any, histories: UserLists, cohort: Cohort, ledger: Ledger) -> bool:
    """Erased users may be in the rows or not. A contradiction is noted, and prevents a pass."""
    trained = Aligned(
        read_histories("training-data", table, ledger),
        histories.users.subset(cohort.users),
        histories.items,
    )
    is_there, is_outsider = trained.user_codes >= 0, cohort.outsiders
    intruders, absent = np.sum(is_there & is_outsider), np.sum(~is_there & cohort.is_member)
    ledger.count("members who are not in the training data", absent)
    present = np.flatnonzero(is_there & cohort.is_member)
    rows = np.sort(np.random.default_rng(0).permutation(present)[:_MEMBERS_COMPARED])
    own = histories.rows(cohort.users[rows])
    unlike = np.sum(own.sums(trained.rows(rows).find(own) >= 0) == 0)

    members, outsiders = cohort.is_member.sum(), is_outsider.sum()
    seen = f"holds {intruders:,} of the {outsiders:,} non-members, and lacks {absent:,} of the "
    seen += f"{members:,} members"
    fix = "Label as members just the users who are in it, and train again if none are left out."
    if intruders > outsiders / 2 and absent > members / 2 and len(present) < members / 10:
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
    ledger.caveats.append(Caveat("labels-contradicted", message, fix, "labels"))
    return False


_SPLIT_TOO_LATE = "The users were probably split after training."
_SAME_IDS = "Export it with the same ids as the histories."
