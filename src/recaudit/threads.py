"""Spreading work over threads, in a way that leaves results the same for any number of them."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numba

Job = TypeVar("Job")
Result = TypeVar("Result")

_CHUNKS_PER_THREAD = 4
_FEWEST_ROWS_PER_CHUNK = 32
_this_thread = threading.local()


def thread_count() -> int:
    """The cores this process may use, or ``NUMBA_NUM_THREADS``; one inside ``in_threads``."""
    if hasattr(_this_thread, "is_worker"):
        return 1
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def in_threads(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """``map``, with as many jobs under way as there are threads."""
    threads = min(thread_count(), len(jobs))
    if threads < 2:
        yield from map(work, jobs)
        return
    with ThreadPoolExecutor(threads, initializer=_become_worker) as pool:
        yield from pool.map(work, jobs)


def in_background(work: Callable[..., Result], *arguments: object) -> Future[Result]:
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work, *arguments)
    pool.shutdown(wait=False)
    return future


def over_rows(compiled: Callable[..., None], rows: int, *arguments: object) -> None:
    """Call ``compiled(start, stop, *arguments)`` on ranges that together cover ``rows``."""
    threads = thread_count()
    chunks = min(threads * _CHUNKS_PER_THREAD, rows // _FEWEST_ROWS_PER_CHUNK)
    chunks = 1 if threads == 1 else max(chunks, 1)
    edges = [rows * chunk // chunks for chunk in range(chunks + 1)]
    list(in_threads(lambda span: compiled(*span, *arguments), list(pairwise(edges))))


def _become_worker() -> None:
    _this_thread.is_worker = True
