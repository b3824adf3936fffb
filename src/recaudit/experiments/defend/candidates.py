"""What is compared: defences of a model that is trained here, or an owner's own variants."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from recaudit import tables
from recaudit.api.labels import read_challenge
from recaudit.api.reading import Reader
from recaudit.auditing.challenge import Group
from recaudit.data import Interactions
from recaudit.defences.naming import UNDEFENDED, names_in
from recaudit.engine.access import Access, Record
from recaudit.engine.options import Options
from recaudit.engine.run import without_row
from recaudit.errors import InputError
from recaudit.experiments.cache import Cache, digest
from recaudit.experiments.datasets import read_filtered
from recaudit.experiments.defend.study import Study
from recaudit.experiments.protocol import Cohort, draw_members
from recaudit.registry import ATTACKS, DEFENCES, RECOMMENDERS
from recaudit.serving.design import Design
from recaudit.targets import as_target

_HELD_BACK = 10_000
_FEWEST_IN_A_GROUP = 20


def study_of_designs(
    reader: Reader,
    data: tables.Table,
    designs: Mapping[str, Design],
    min_interactions: int,
    cache_dir: Path | None,
    options: Options,
) -> Study:
    rows, users = read_filtered(reader, data, min_interactions)
    designs[UNDEFENDED].check_order(rows, reader.record.sources["data"].name)
    held_back = max(_HELD_BACK, 2 * options.sample)
    everyone = draw_members(users, held_back=held_back, seed=options.seed)
    members = everyone.members
    reader.record += Record(
        {
            "users trained on": len(members.users),
            "users held back from training": len(users.users) - len(members.users),
            "items held out to measure quality": len(everyone.held_out.items),
        }
    )

    def trained(design: Design) -> Access:
        return Access(target=design(members, options.seed), recipe=design)

    return Study(
        {name: cache(partial(trained, design)) for name, design in designs.items()},
        UNDEFENDED,
        everyone,
        partial(auxiliary_for, everyone),
        options,
        cache=None if cache_dir is None else Cache(cache_dir),
        keys=_keys(designs, everyone, options),
    )


def auxiliary_for(everyone: Cohort, audited: Cohort) -> Interactions:
    """What the attacker has: everyone who was neither trained on nor is being audited."""
    is_audited = audited.histories.users.codes(everyone.histories.users.labels) >= 0
    return everyone.histories.take(np.flatnonzero(~everyone.is_member & ~is_audited))


def _keys(designs: Mapping[str, Design], everyone: Cohort, options: Options) -> dict[str, str]:
    """None for a candidate that uses registered code: nothing shows that it is the same."""
    model, histories = designs[UNDEFENDED].model, everyone.histories
    if ATTACKS.plugged_in or model in RECOMMENDERS.plugged_in:
        return {}
    shared = digest(
        version("recaudit"),
        replace(options, label=None, plugin=()),
        model,
        designs[UNDEFENDED].all_settings,
        histories.lists,
        histories.users.labels.to_list(),
        histories.ordered,
        everyone.held_out,
    )
    return {
        name: digest(shared, name)
        for name in designs
        if DEFENCES.plugged_in.keys().isdisjoint(names_in(name))
    }


def study_of_variants(
    reader: Reader,
    histories: tables.Table,
    variants: Mapping[str, Any],
    options: Options,
    *,
    members: Any,
    test: tables.Table,
    auxiliary: tables.Table | None,
    training_data: tables.Table | None,
) -> Study:
    users = reader.read("histories", tables.read_histories, histories)
    challenge = read_challenge(
        reader,
        users,
        members=members,
        trained_until=options.trained_until,
        training_data=training_data,
    )
    if training_data is not None and not challenge.confirmed:
        raise InputError(f"{reader.record.findings[-1].message} {reader.record.findings[-1].fix}")
    others = reader.access(users, auxiliary=auxiliary).auxiliary
    wanted = reader.read("test", tables.read_histories, test, strict=False)
    reader.match_users("test", wanted.users, users)
    reader.match_items("test", wanted, users)

    accesses = {name: _access(reader, name, variant, users) for name, variant in variants.items()}
    for export in (access.export for access in accesses.values()):
        if export is not None and export.sampled:
            asked = export.has_row(challenge.users)
            reader.record += Record(
                {"users outside a collected sample, not compared": np.sum(~asked)}
            )
            challenge = challenge.keep(asked)
    is_member, name_of = challenge.flags(Group.MEMBERS), reader.record.name
    if min(is_member.sum(), np.sum(~is_member)) < _FEWEST_IN_A_GROUP:
        raise InputError(
            f"{name_of('histories')} leaves under {_FEWEST_IN_A_GROUP} members or non-members to "
            "compare on. Hold more users out with `recaudit split`, and collect every export with "
            "one --seed."
        )
    for name, access in accesses.items():
        if access.export is None:
            continue
        missing = without_row(challenge, access.export, f"The candidate '{name}'", options.missing)
        if options.missing == "fallback" and missing.any() and access.cold_start is None:
            raise InputError(
                f"The candidate '{name}' has users without a row, and no cold-start file to rate "
                "them by. Add what an empty account gets to its folder, as cold-start.csv."
            )
    known, items = users.take(challenge.rows), users.items.union(wanted.items)
    known = replace(known, items=items, lists=known.aligned(known.users, items))
    held_out = wanted.aligned(known.users, items)
    reader.record += Record(
        {
            "users without a test item, not rated": np.sum(held_out.lengths == 0),
            "test items that are also in the user's history": np.sum(
                known.lists.find(held_out) >= 0
            ),
        }
    )
    if not held_out.lengths[is_member].any():
        raise InputError(
            f"{name_of('test')} has no item for any member. Hold items out from everyone."
        )
    return Study(
        {name: partial(accesses.__getitem__, name) for name in accesses},
        UNDEFENDED if UNDEFENDED in accesses else next(iter(accesses)),
        Cohort(known, held_out, is_member),
        lambda audited: others,
        options,
        challenge.confirmed,
    )


def _access(reader: Reader, name: str, variant: Any, users: Interactions) -> Access:
    if not (isinstance(variant, str | PathLike) and Path(variant).suffix != ".toml"):
        return Access(target=as_target(variant))
    lists, cold_start = (
        min(Path(variant).glob(f"{stem}.*"), default=None)
        for stem in ("recommendations", "cold-start")
    )
    if lists is None:
        raise InputError(
            f"{variant} is not a folder with a recommendations file, such as recommendations.csv. "
            "Give one that `recaudit collect` wrote, or a target file that ends in .toml."
        )
    own = Reader(reader.layout)
    own.record = Record(sources={"histories": reader.record.sources["histories"]})
    access = own.access(users, recommendations=lists, cold_start=cold_start)
    read = {role: source for role, source in own.record.sources.items() if role != "histories"}
    reader.record += Record(sources={f"{role} of {name}": source for role, source in read.items()})
    return access
