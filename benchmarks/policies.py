"""Every model against every newcomer policy: the shadow-free attack beside the strongest one.

python benchmarks/policies.py DATA_DIR OUT_DIR

Each cell is what `recaudit simulate` reports. Finished cells are kept in OUT_DIR, so a stopped run
goes on where it was; empty it after a code change.
"""

import argparse
import sys
from pathlib import Path

from recaudit import Report, simulate
from recaudit.recommenders.building import is_sequential
from recaudit.registry import RECOMMENDERS

WITHOUT_SIDE_DATA = ["popular", "randomised", "mixed", "history"]
POLICIES = {
    "ml-1m": [*WITHOUT_SIDE_DATA, "attributes"],
    "lastfm": ["friends"],
    "beauty": WITHOUT_SIDE_DATA,
    "ta-feng": [*WITHOUT_SIDE_DATA, "attributes"],
}
SIDE_FILES = {"attributes": "users.parquet", "friends": "friends.parquet"}
COLUMNS = (
    "data | model | newcomers | shadow-free AUC | its TPR | strongest attack | its AUC "
    "| its TPR (95% bounds) | verdict (scope)"
)


def applies(dataset, model):
    if dataset == "lastfm":  # It has no order.
        return not is_sequential(model)
    return dataset == "ml-1m" or model == "icf"


def reports(folder, model, out, seed):
    policies = POLICIES[folder.name]
    side = {role: folder / file for role, file in SIDE_FILES.items() if role in policies}
    for policy in policies:
        cell = out / f"{folder.name}-{model}-{policy}-{seed}"
        if not (cell / "report.json").exists():
            print(f"Simulating {cell.name}", file=sys.stderr)
            data = folder / "interactions.parquet"
            simulate(data, model=model, newcomers=policy, seed=seed, **side).save(cell)
        yield policy, Report.load(cell)


def row(dataset, model, policy, report):
    free, worst = report.attacks["shadow-free"], report.worst
    free_tpr = next(point.value for point in free.tpr_at_fpr if point.fpr == worst.fpr)
    auc = report.attacks[worst.attack].auc.value
    cells = [
        dataset,
        model,
        policy,
        f"{free.auc.value:.3f}",
        "too few users" if free_tpr is None else f"{free_tpr:.3f}",
        worst.attack + (", reversed" if worst.reversed else ""),
        f"{1 - auc if worst.reversed else auc:.3f}",
        f"{worst.tpr.value:.3f} ({worst.tpr.low:.3f} to {worst.tpr.high:.3f})",
        f"{report.verdict} ({report.scope})",
    ]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--models", nargs="+", default=RECOMMENDERS.names)
    parser.add_argument("--datasets", nargs="+", default=list(POLICIES), choices=list(POLICIES))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"TPR is at 1% FPR. Seed {options.seed}.\n\n| {COLUMNS} |")
    print("| --- " * (COLUMNS.count("|") + 1) + "|")
    for dataset in options.datasets:
        for model in options.models:
            if applies(dataset, model):
                folder = options.data_dir / dataset
                for policy, report in reports(folder, model, options.out_dir, options.seed):
                    print(row(dataset, model, policy, report), flush=True)


if __name__ == "__main__":
    main()
