"""Verdicts when the groups were not drawn at random, on real data.

    python benchmarks/unlike_groups.py DATA_DIR

ICF is trained on a third of the users, none of them audited. Serving everyone from it cannot leak,
however "members" are then chosen. Giving the others popular items does.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import recaudit
from recaudit import tables
from recaudit.data import Interactions, ItemLists
from recaudit.data.vocabulary import rows_for
from recaudit.experiments.protocol import filter_rare
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.ranking import popular, recommend

DATASETS = ("ml-1m", "beauty", "ta-feng")


def groupings(folder, users, rng):
    """Each way's number for each user; the upper half are called members."""
    activity = np.log(users.lists.lengths)
    yield "activity", activity
    yield "activity, with noise", activity + rng.normal(0, activity.std(), len(activity))
    if users.times is not None:
        yield "account age", -users.times[:, 0]
    if (folder / "users.parquet").exists():
        attributes = rows_for(users.users, tables.read_attributes(folder / "users.parquet")[0])
        age = attributes.select(pl.col("^age.*$").str.extract(r"(\d+)").cast(int).fill_null(0))
        yield "the person's age", age.to_series().to_numpy()


def verdicts(folder, seed=0):
    rows, _ = tables.read_histories(folder / "interactions.parquet", keep_repeats=True)
    everyone, rng = filter_rare(rows)[0], np.random.default_rng(seed)
    training, auxiliary, users = (
        everyone.take(part) for part in np.array_split(rng.permutation(len(everyone.users)), 3)
    )
    model = ItemCF()
    model.fit(training.lists)
    personal = recommend(model, users.lists, None, 100)
    fallback = popular(training.lists, users.lists, 100, keep_seen=True)
    both = ItemLists.concat([fallback, personal])
    for name, values in groupings(folder, users, rng):
        is_member = values > np.median(values)
        leaky = both.take(np.arange(len(values)) + len(values) * is_member)
        yield (
            name,
            [
                recaudit.audit(
                    histories=users.history_frame(),
                    recommendations=Interactions(users.users, users.items, lists).list_frame(),
                    members=users.users.ids().filter(is_member),
                    cold_start=users.items.ids(fallback[0]),
                    auxiliary=auxiliary.history_frame(),
                    seed=seed,
                )
                for lists in (personal, leaky)
            ],
        )


if __name__ == "__main__":
    print("| data | groups split by | control's AUC | pairs matched | no leak | popular fallback |")
    print("| --- " * 6 + "|")
    for dataset in DATASETS:
        for name, (clean, leaky) in verdicts(Path(sys.argv[1], dataset)):
            matched = clean.control.matched.members if clean.control.matched else 0
            pairs = f"{matched:,}" if clean.control.groups_differ else "not needed"
            cells = dataset, name, f"{clean.control.auc.value:.2f}", pairs
            print("|", " | ".join([*cells, clean.verdict, leaky.verdict]), "|", flush=True)
