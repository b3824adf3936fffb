"""Compiling loops and spreading them over threads.

Kernels release the GIL and take a range of rows. Each row is computed by one thread, so results
do not depend on the thread count, and compiling takes a fraction of what ``parallel=True`` costs.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_CHUNKS_PER_THREAD = 4
_FEWEST_ROWS_PER_CHUNK = 32


def kernel(function: F) -> F:
    """Compile a loop on first use, and keep the machine code on disk."""
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def thread_count() -> int:
    """The cores this process may use, or ``NUMBA_NUM_THREADS``."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def over_rows(compiled: Callable[..., None], rows: int, *arguments: object) -> None:
    """Call ``compiled(start, stop, *arguments)`` on ranges that together cover ``rows``."""
    threads = thread_count()
    chunks = min(threads * _CHUNKS_PER_THREAD, rows // _FEWEST_ROWS_PER_CHUNK)
    if threads == 1 or chunks < 2:
        compiled(0, rows, *arguments)
        return
    edges = [rows * chunk // chunks for chunk in range(chunks + 1)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda span: compiled(*span, *arguments), pairwise(edges)))
