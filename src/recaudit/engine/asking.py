"""The order in which an audit asks a running target, so that its own requests hide nothing."""

from dataclasses import replace

import numpy as np
import polars as pl

from recaudit.auditing.challenge import Challenge, Group
from recaudit.auditing.findings import caveat
from recaudit.auditing.serving_paths import is_shared
from recaudit.data import (
    Answers,
    Codes,
    Evidence,
    Interactions,
    Outcome,
    Recommendations,
    Target,
    Vocabulary,
)
from recaudit.engine.access import Access, Record
from recaudit.engine.options import Options
from recaudit.errors import RecauditError
from recaudit.targets.gathering import ask_twins, asking_order, own_queries, random_for
from recaudit.targets.route import Route

_ACCOUNTS = 20
_RECHECKED = 300
_RETYPED = 40


def ask(
    challenge: Challenge, access: Access, options: Options, *, with_swaps: bool
) -> tuple[Recommendations, Route | None, Record]:
    """The users' lists, and the way in which submitted histories are answered, if they are.

    Ids are swapped first, before a cache can hold a list for any audited user. Where fresh ids get
    no answer to a history, non-members lend theirs to the attacker.
    """
    if (target := access.target) is None:
        return access.recommendations(None, options), None, Record()
    users, n, seed = challenge.interactions, options.asked_n, options.seed
    non_members = np.flatnonzero(challenge.flags(Group.NON_MEMBERS))
    probing = target.takes_history and options.queries > 0
    route = Route.find(target, users, n, seed) if probing else None
    swapped = route.swap_ids() if route and with_swaps else None
    found = access.recommendations(users, options, known_to_work=route is not None)
    if access.export is not None:
        found = _completed(found, users, access, options, with_fields=route is None)
    if probing and route is None and target.takes_id:
        route = Route.find(target, users, n, seed, _accounts(found, users.users, non_members, seed))
        swapped = route.swap_ids() if route and with_swaps else None
    members, findings = np.flatnonzero(challenge.flags(Group.MEMBERS)), []
    if route and not route.single_items and route.pad_short_histories(members):
        findings.append(_PROBES_DILUTED)
    if route and target.takes_id:
        rows = random_for(seed, "outsiders").permutation(non_members)
        route.spread_over_buckets(users.users.ids(rows))
    if route is None and _wants_other_id_type(target, found, users, options):
        findings.append(_IDS_UNRECOGNISED)
    found = replace(found, by_id_alone=route is None and (probing or not target.takes_history))
    if swapped is not None:
        swap, items, lost = swapped
        found = replace(found, swap=(swap, items)).with_failed(users.users, lost)
    return found, route, Record(findings=tuple(findings))


def recheck(challenge: Challenge, access: Access, options: Options, items: Vocabulary) -> Evidence:
    """Some users' lists once more, which shows what has changed and what was only noise."""
    users = challenge.interactions
    rows = random_for(options.seed, "recheck").permutation(len(users.users))[:_RECHECKED]
    answers = _ask_about(users, rows, access, options, "asking again")
    histories = users.lists.take(rows).translated(users.items, items)
    lists = answers.coded_by(items).head(options.asked_n)
    evidence = Evidence(rows, histories, lists, fields=answers.fields)
    return evidence.take(np.flatnonzero(answers.outcomes != Outcome.FAILED))


def _completed(
    export: Recommendations,
    users: Interactions,
    access: Access,
    options: Options,
    with_fields: bool,
) -> Recommendations:
    """With what an export lacks: like accounts' lists, and the rest of a server's reply."""
    assert access.target is not None
    twins, lost = ask_twins(
        access.target,
        users,
        n=options.asked_n,
        seed=options.seed,
        attributes=access.attributes,
        friends=access.friends,
    )
    fields = export.fields
    if with_fields and fields is None and access.target.sends_fields:
        order = asking_order(len(users.users), options.seed)
        answers = _ask_about(users, order, access, options, "whole replies").take(np.argsort(order))
        lost |= answers.outcomes == Outcome.FAILED
        fields = pl.DataFrame(answers.fields).with_columns(user_id=users.users.labels)
    return replace(export, twins=twins, fields=fields).with_failed(users.users, lost)


def _ask_about(
    users: Interactions, rows: Codes, access: Access, options: Options, purpose: str
) -> Answers:
    assert access.target is not None
    access.target.announce(len(rows), purpose)
    queries = own_queries(users, access.attributes, access.friends)
    return access.target.answer(queries.take(rows), options.asked_n)


def _accounts(found: Recommendations, users: Vocabulary, among: Codes, seed: int) -> pl.Series:
    """Those who got a list of their own are the likeliest to have a history answered."""
    rows = random_for(seed, "accounts").permutation(among)
    lists = found.rows_of(users, rows)
    is_personal = (lists.lengths > 0) & ~is_shared(lists)
    return users.ids((rows[is_personal] if is_personal.any() else rows)[:_ACCOUNTS])


def _wants_other_id_type(
    target: Target, found: Recommendations, users: Interactions, options: Options
) -> bool:
    """A target that takes "7" for a stranger to 7 shows everyone one list, and seems safe."""
    rows = np.sort(asking_order(len(users.users), options.seed)[:_RETYPED])
    shared = is_shared(found.rows_of(users.users, rows)).mean()
    if shared < 0.7 or not (other := target.with_other_id_type(users.take(rows))):
        return False
    target, queries = other[0], own_queries(other[1], None, None)
    try:
        if not len(target.answer(queries.take(np.arange(3)), 1).lists.items):
            return False
        lists = target.answer(queries, options.asked_n).lists
    except RecauditError:
        return False
    return bool(np.mean((lists.lengths > 0) & ~is_shared(lists)) > 1 - shared + 0.2)


_PROBES_DILUTED = caveat(
    "probes-diluted",
    "The target ignores short histories, so probes were padded with items that the model knows. "
    "That hides much of any leak from the attacks, but not from a patient outsider.",
    "Audit the model without its minimum length of history.",
    "access",
)

_IDS_UNRECOGNISED = caveat(
    "ids-unrecognised",
    "The target gave everyone much the same list, but gives lists of their own when the same ids "
    "are sent as the other type: as numbers and not text, or the reverse.",
    'Send ids as the target expects them: set ids = "number" or "text" in the target file, or '
    "convert them in the function.",
    "seen",
)
