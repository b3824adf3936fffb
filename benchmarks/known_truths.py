"""The verdict on every system of the tests' catalogue, over many seeds.

python benchmarks/known_truths.py RESULTS.jsonl [--seeds 20] [--quick-leaks] [--only NAME ...]

A run that is stopped goes on from what RESULTS.jsonl holds.
"""

import argparse
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from catalogue.systems import CATALOGUE


def trial(name: str, seed: int, quick_leaks: bool) -> dict:
    system = CATALOGUE[name]
    report = system.audit(seed, is_quick=quick_leaks and system.truth in ("fail", "doubt"))
    return {
        "name": name,
        "seed": seed,
        "truth": system.truth,
        "verdict": report.verdict,
        "right": system.is_judged_rightly(report),
        "findings": " ".join(finding.code for finding in report.findings),
    }


def summarise(results: pl.DataFrame) -> None:
    counts = {v: (pl.col("verdict") == v).sum() for v in ("pass", "inconclusive", "fail")}
    counts |= {"right": pl.sum("right")}
    with pl.Config(tbl_rows=-1, fmt_str_lengths=80, tbl_width_chars=200):
        print(results.group_by("truth").agg(pl.n_unique("name"), **counts).sort("truth"))
        print(results.filter(~pl.col("right")).sort("name", "seed"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--quick-leaks", action="store_true", help="leaks in their quick form")
    parser.add_argument("--only", nargs="+", default=list(CATALOGUE), choices=list(CATALOGUE))
    options = parser.parse_args()
    options.results.touch()
    rows = map(json.loads, options.results.read_text().splitlines())
    done = {(row["name"], row["seed"]) for row in rows}
    # Seed 0 is the tests' own.
    wanted = [(name, seed) for seed in range(1, options.seeds + 1) for name in options.only]
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        runs = [pool.submit(trial, *job, options.quick_leaks) for job in wanted if job not in done]
        for run in runs:
            with options.results.open("a") as file:
                print(json.dumps(run.result()), file=file)
    summarise(pl.read_ndjson(options.results))
