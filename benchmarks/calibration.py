"""How often the verdict is wrong, on simulated systems whose truth is known.

python benchmarks/calibration.py [--audits 1000]
"""

import argparse
from collections import Counter

import numpy as np
import polars as pl
from scipy.stats import norm

import recaudit
from recaudit import tables
from recaudit.auditing.learned_attacks import with_combined
from recaudit.auditing.scores import LabelledScores, strongest
from recaudit.data import Interactions
from recaudit.experiments.shop import synthetic_shop
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.ranking import recommend

FPR = 0.01
PLANTED = {  # members, non-members, shift, width of the bins that make ties
    "no leak, tied": (2000, 2000, 0.0, 1.0),
    "near the limit": (2000, 2000, 0.7, None),
    "few members, tied": (300, 3000, 1.5, 0.5),
    "few non-members, tied": (3000, 300, 1.5, 0.5),
    "strong, coarsely tied": (500, 1500, 3.0, 2.0),
}


def leak_free_verdicts(audits: int, group: int = 2000) -> Counter:
    """Whole audits of an ICF model that saw none of the audited users, each with new users."""
    everyone, _ = tables.read_histories(synthetic_shop(60_000, 600))
    model = ItemCF()
    model.fit(everyone.lists.take(np.arange(2000)))
    auxiliary = everyone.take(np.arange(2000, 2500)).history_frame()
    cold_start = everyone.items.ids(everyone.lists.most_common(20))
    verdicts = Counter()
    for seed in range(audits):
        rng = np.random.default_rng(seed)
        users = everyone.take(2500 + rng.permutation(57_500)[: 2 * group])
        lists = Interactions(users.users, users.items, recommend(model, users.lists, None, 20))
        is_member = rng.permutation(2 * group) < group
        report = recaudit.audit(
            histories=users.history_frame(),
            recommendations=lists.list_frame(),
            members=pl.DataFrame({"user_id": users.users.ids(), "is_member": is_member}),
            cold_start=cold_start,
            auxiliary=auxiliary,
            dimensions=20,
            seed=seed,
        )
        verdicts[report.verdict] += 1
        verdicts["groups-differ"] += report.control.groups_differ
    return verdicts


def true_tpr(shift: float, width: float | None) -> float:
    if width is None:
        return norm.sf(norm.isf(FPR) - shift)
    cuts = np.arange(12, -12, -width)
    return np.interp(FPR, norm.sf(cuts), norm.sf(cuts - shift))


def coverage(setting: tuple, trials: int) -> float:
    """One normal score shifted for members, among nine that are noise, and `combined`."""
    members, non_members, shift, width = setting
    is_member = np.arange(members + non_members) < members
    covered = 0
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=(10, len(is_member)))
        scores[0] += shift * is_member
        scores = scores if width is None else np.floor(scores / width)
        trial = LabelledScores(
            dict(zip("abcdefghij", scores, strict=True)), is_member, is_member & False
        )
        trial = with_combined(trial, np.zeros((len(is_member), 1)), seed)
        tpr = strongest(trial.tprs(FPR), FPR).tpr
        covered += tpr.low <= true_tpr(shift, width) <= tpr.high
    return covered / trials


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=1000)
    audits = parser.parse_args().audits
    print("leak-free audits:", dict(leak_free_verdicts(audits)), flush=True)
    for name, setting in PLANTED.items():
        truth = true_tpr(*setting[2:])
        print(f"{name}: true TPR {truth:.3f}, covered {coverage(setting, audits):.3f}", flush=True)
