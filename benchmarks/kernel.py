"""The centroid kernel beside SciPy's sparse product and torch.embedding_bag.

    python benchmarks/kernel.py [--users 30000] [--repeats 20]

All three get the same lists, already in their own format, and the same number of threads.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import torch
from suite_inputs import CATALOGUES, DIMENSIONS, HISTORY, TOP_N, draw_lists

from recaudit.data import ItemLists, ItemVectors
from recaudit.native import thread_count
from recaudit.vectors import centroids

PAUSE = 0.05
"""Seconds between turns: PyTorch's threads spin for a while after theirs."""


def with_recaudit(lists, values, threads):
    numba.config.NUMBA_NUM_THREADS = threads
    vectors = ItemVectors.of(values)
    return lambda: [centroids(lists, vectors)]


def with_scipy(lists, values, threads):
    """The product has one thread but releases the GIL, so each thread gets a share of the rows."""
    matrix = lists.matrix()
    matrix.data /= lists.lengths[lists.owners]
    shares = [matrix[rows] for rows in np.array_split(np.arange(len(lists)), threads)]

    def run():
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda share: share @ values, shares))

    return run


def with_torch(lists, values, threads):
    torch.set_num_threads(threads)
    items, table, starts = map(torch.from_numpy, (lists.items, values, lists.offsets[:-1]))
    lengths = torch.from_numpy(lists.lengths.astype(np.float32))[:, None]
    # Its sum has a fast path that its mean lacks.
    bag = torch.nn.functional.embedding_bag
    return lambda: [bag(items, table, starts.int(), mode="sum").div_(lengths).numpy()]


def fastest(runs, expected, repeats, clock):
    """Each one's best time. They take turns, so that a slow spell of the machine hits them all."""
    for run in runs:
        np.testing.assert_allclose(np.concatenate(run())[: len(expected)], expected, atol=1e-5)
    seconds = np.empty((repeats, len(runs)))
    for repeat, place in np.ndindex(seconds.shape):
        time.sleep(PAUSE)
        started = clock()
        runs[place]()
        seconds[repeat, place] = clock() - started
    return seconds.min(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    # Past 32 MiB of output, it is luck whose memory is reused and who pays for fresh pages.
    parser.add_argument("--users", type=int, default=30_000)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--cpu-time", action="store_true", help="instead of wall-clock time")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    thread_counts = sorted({1, thread_count()})
    print(f"Thousands of users a second, best of {options.repeats}\n")
    print(
        "| items | threads | recaudit | SciPy | embedding_bag | over SciPy | over embedding_bag |"
    )
    print("| ---: " * 7 + "|")
    for n_items in CATALOGUES:
        rng = np.random.default_rng(0)
        values = rng.standard_normal((n_items, DIMENSIONS), np.float32)
        rows = np.hstack(list(draw_lists(options.users, n_items, rng)))
        lengths = np.tile([HISTORY, TOP_N], options.users)
        lists = ItemLists.from_lengths(lengths, rows.ravel(), n_items)
        expected = [values[lists[row]].mean(axis=0, dtype=float) for row in range(100)]
        for threads in thread_counts:
            runs = [way(lists, values, threads) for way in (with_recaudit, with_scipy, with_torch)]
            ours, *peers = options.users / fastest(runs, expected, options.repeats, clock)
            cells = [f"{n_items:,}", threads, *(f"{rate / 1000:,.0f}" for rate in (ours, *peers))]
            print("|", *(f"{cell} |" for cell in [*cells, *(f"{ours / p:.1f}" for p in peers)]))


if __name__ == "__main__":
    main()
