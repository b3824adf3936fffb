"""ICF beside implicit's cosine model: fit, then 100 unseen items for every user.

python benchmarks/icf.py DATA_DIR
"""

import argparse
import os
import time
import warnings
from pathlib import Path

import numpy as np
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix

from recaudit import tables
from recaudit.native import thread_count
from recaudit.recommenders.icf import ItemCF
from recaudit.recommenders.ranking import recommend

NEIGHBOURS = TOP_N = 100


def ours(histories):
    model = ItemCF(NEIGHBOURS)
    model.fit(histories)
    return recommend(model, histories, None, TOP_N)


def theirs(matrix):
    # implicit counts an item among its own neighbours.
    model = CosineRecommender(NEIGHBOURS + 1, num_threads=thread_count())
    model.fit(matrix, show_progress=False)
    return model.recommend(np.arange(matrix.shape[0]), matrix, N=TOP_N)[0]


def fastest(run, data, repeats, clock):
    seconds = []
    for _ in range(repeats + 1):
        started = clock()
        result = run(data)
        seconds.append(clock() - started)
    return min(seconds[1:]), result  # The first run may compile.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="instead of wall-clock time")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    warnings.filterwarnings("ignore", module="implicit")
    print(f"{thread_count()} of {os.cpu_count()} threads, best of {options.repeats}\n")
    print("| data | recaudit | implicit | speed-up | items in common |")
    print("| --- | --- | --- | --- | --- |")
    for name in "ml-1m", "ta-feng":
        histories = tables.read_histories(options.data_dir / name / "interactions.parquet")[0].lists
        matrix = csr_matrix(histories.matrix(), dtype=np.float64).sorted_indices()
        our_seconds, our_lists = fastest(ours, histories, options.repeats, clock)
        their_seconds, their_lists = fastest(theirs, matrix, options.repeats, clock)
        shared = sum(np.isin(our_lists[user], row).sum() for user, row in enumerate(their_lists))
        print(
            f"| {name} | {our_seconds:.2f} s | {their_seconds:.2f} s "
            f"| {their_seconds / our_seconds:.1f} | {shared / len(our_lists.items):.1%} |"
        )


if __name__ == "__main__":
    main()
