"""Who is audited, and in which group."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recaudit import tables
from recaudit.api.id_checks import Ids, require_match
from recaudit.api.ledger import Caveat, Ledger
from recaudit.api.options import AuditOptions
from recaudit.data import Codes, Flags, UserLists, Vocabulary
from recaudit.errors import InputError


@dataclass(frozen=True, eq=False)
class Cohort:
    users: Codes
    """Sorted codes among the users with a history."""
    is_member: Flags
    erased: Flags
    erased_without_history: Vocabulary | None = None

    @property
    def outsiders(self) -> Flags:
        return ~self.is_member & ~self.erased

    @property
    def groups(self) -> dict[str, Flags]:
        return {
            "members": self.is_member,
            "non-members": self.outsiders,
            "erased users": self.erased,
        }

    def take(self, rows: Codes) -> Cohort:
        return replace(
            self, users=self.users[rows], is_member=self.is_member[rows], erased=self.erased[rows]
        )


def assign_groups(
    histories: UserLists, members: Any, erased: Any, options: AuditOptions, ledger: Ledger
) -> Cohort:
    if (members is None) == (options.trained_until is None):
        raise InputError("Say who was trained on with either --members or --trained-until.")
    if members is None:
        is_member = _seen_before(histories, options.trained_until, ledger)
        labelled = np.ones_like(is_member)
    else:
        is_member, labelled = read_labels(histories.users, members, ledger)
    gone, unknown = np.zeros_like(is_member), None
    if erased is not None:
        listed = ledger.read("erased", tables.read_user_ids, erased)
        codes = _find(listed, histories.users, "erased", ledger)
        gone[codes[codes >= 0]] = True
        unknown = listed.subset(np.flatnonzero(codes < 0))
    ledger.count("users with a history but no label, not audited", np.sum(~labelled & ~gone))
    cohort = Cohort(np.arange(len(gone)), is_member & ~gone, gone, unknown)
    return require_both_groups(cohort.take(np.flatnonzero(labelled | gone)), ledger)


def read_labels(users: Vocabulary, members: Any, ledger: Ledger) -> tuple[Flags, Flags]:
    """For each user: whether they are a member, and whether the file says either way."""
    listed = ledger.read("members", tables.read_members, members)
    codes = _find(listed.users, users, "members", ledger)
    known = codes >= 0
    is_member = np.zeros(len(users), np.bool_)
    labelled = np.full(len(users), listed.is_member is None)
    is_member[codes[known]] = True if listed.is_member is None else listed.is_member[known]
    labelled[codes[known]] = True
    return is_member, labelled


def require_both_groups(cohort: Cohort, ledger: Ledger) -> Cohort:
    source = ledger.name("members") if "members" in ledger.sources else "--trained-until"
    if len(cohort.users) == 1:
        raise InputError(
            f"{ledger.name('histories')} leaves only one user to audit. Give the histories of "
            "many members and many non-members."
        )
    if not cohort.is_member.any():
        raise InputError(
            f"By {source}, there are no members among the audited users. Include the histories "
            "of users whom the recommender was trained on."
        )
    if not cohort.outsiders.any():
        raise InputError(
            f"By {source}, there are no non-members among the audited users. Include users whom "
            "the recommender was not trained on; `recaudit split` holds some out."
        )
    return cohort


def _find(listed: Vocabulary, users: Vocabulary, role: str, ledger: Ledger) -> Codes:
    require_match("user", Ids(ledger.name(role), listed), Ids(ledger.name("histories"), users))
    codes = users.codes(listed.labels)
    ledger.count(f"users in the {role} file without a history, not audited", np.sum(codes < 0))
    return codes


def _seen_before(histories: UserLists, trained_until: Any, ledger: Ledger) -> Flags:
    until = tables.parse_time(trained_until)
    if histories.times is None:
        raise InputError(
            getattr(histories, "time_problem", None)
            or f"{ledger.name('histories')} has no times, which --trained-until needs. Name the "
            "column with --time-column, or give --members."
        )
    ledger.caveats.append(
        Caveat(
            "not-randomised",
            "The groups were not randomised: users first seen after training count as "
            "non-members, and everyone else is assumed to have been trained on.",
            "Hold out a random group before the next training run, with `recaudit split`.",
        )
    )
    return histories.times[:, 0] <= until
