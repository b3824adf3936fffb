"""Leak against quality for each defence: the contents of docs/results/defences.md.

python benchmarks/defences.py DATA_DIR OUT_DIR --models icf --datasets ml-1m beauty ta-feng

Each table is what `recaudit defend` reports. OUT_DIR gets its page and JSON, and the curve as SVG.
With --resume, finished candidates are kept there and reused; empty it after a code change.
"""

import argparse
import json
import time
from pathlib import Path

from recaudit import defend
from recaudit.experiments.defend.page import leak_chart

COLUMNS = "# | defence | TPR (95% bounds) | verdict (scope) | members | kept | newcomers | ε"


def cells(found):
    tpr, kept = found.worst.tpr, found.members.relative
    return [
        f"{tpr.value:.3f} ({tpr.low:.3f} to {tpr.high:.3f})",
        f"{found.verdict} ({found.scope})",
        f"{found.members.ndcg_at_10.value:.4f}",
        f"{kept.value:.0%} ± {100 * (kept.high - kept.value):.0f}" if kept else "",
        f"{found.newcomers.ndcg_at_10.value:.4f}",
    ]


def rows(comparison):
    for number, entry in enumerate(comparison.defences, 1):
        epsilon = "not claimed" if entry.epsilon_withheld else ""
        if entry.epsilon is not None:
            epsilon = f"{entry.epsilon:.3g}; measured ≥ {entry.choosing.epsilon_at_least or 0:.2f}"
        name = f"**`{entry.name}`**" if entry.name == comparison.best else f"`{entry.name}`"
        yield [str(number), name, *cells(entry.choosing), epsilon]
        if entry.confirming:
            yield ["", "on the confirming users", *cells(entry.confirming), ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--models", nargs="+", default=["icf"])
    parser.add_argument("--datasets", nargs="+", default=["ml-1m", "beauty", "ta-feng"])
    parser.add_argument("--defences", help="Only these, as in a,b.")
    parser.add_argument("--settings", type=json.loads, help="The model's, as in '{\"epochs\": 5}'.")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--queries", type=int)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--device")
    parser.add_argument("--resume", action="store_true")
    options = vars(parser.parse_args())
    data_dir, out_dir, models, datasets, resume = map(
        options.pop, ("data_dir", "out_dir", "models", "datasets", "resume")
    )
    for model in models:
        for dataset in datasets:
            start = time.perf_counter()
            comparison = defend(
                data_dir / dataset / "interactions.parquet",
                model=model,
                out=out_dir / f"{model}-{dataset}",
                cache_dir=out_dir / "cache" if resume else None,
                label=f"{model} on {dataset}",
                **options,
            )
            seconds = time.perf_counter() - start
            curve = out_dir / f"defences-{model}-{dataset}.svg"
            curve.write_text(leak_chart(comparison, "members"), "utf-8")
            print(f"\n### {comparison.label}\n\n![Leak against NDCG@10]({curve.name})\n")
            print(f"| {COLUMNS} |\n{'| --- ' * (COLUMNS.count('|') + 1)}|")
            for row in rows(comparison):
                print(f"| {' | '.join(row)} |")
            print(f"\n{comparison.reason}", flush=True)
            if not resume:
                print(f"\nThe run took {seconds:.0f} s.", flush=True)


if __name__ == "__main__":
    main()
