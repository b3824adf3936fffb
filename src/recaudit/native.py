"""Compiled kernels, and the threads that run them.

Kernels release the GIL and take a range of rows, for ``over_rows``. That compiles in a fraction of
the time that ``parallel=True`` takes, and gives the same result for any number of threads.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
import polars as pl
from llvmlite import ir
from numba.core import cgutils

from recaudit.errors import RecauditError

F = TypeVar("F", bound=Callable[..., Any])
Job = TypeVar("Job")
Result = TypeVar("Result")

_CHUNKS_PER_THREAD = 4
_FEWEST_ROWS_PER_CHUNK = 32
_IDLE_SECONDS = 3.0
_this_thread = threading.local()


def kernel(function: F) -> F:
    """Compile a loop on first use, and keep the machine code on disk if there is a place for it."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the home folder is writable.
        compiled.enable_caching()
    return cast(F, compiled)


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's, with the type that it has inside a kernel."""
    return cast(Callable[..., Any], numba.extending.intrinsic(typer))


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start fetching ``array[place]`` from memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        emit_prefetch(builder, builder.gep(values, [arguments[1]]))

    return numba.types.void(array, numba.types.intp), generate


def emit_prefetch(builder: Any, address: Any) -> None:
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading_soon = flag(0), flag(3), flag(1)
    builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), *for_reading_soon])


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


def is_forked() -> bool:
    """Whether Linux has this process down as forked without a new program (PF_FORKNOEXEC)."""
    stat = Path("/proc/self/stat")
    return stat.exists() and bool(int(stat.read_bytes().rpartition(b")")[2].split()[6]) & 0x40)


def require_live_threads() -> None:
    """A fork leaves the parent's threads behind, and a library that had started some then hangs.

    OpenMP can do without them. Polars cannot, so there the call is refused.
    """
    if is_forked():
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, "openmp")
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
    if not _has_live_threads(os.getpid()):
        raise RecauditError(
            "This process was forked after Polars had started its threads, so it cannot run. "
            'Start it with "spawn", as in multiprocessing.get_context("spawn").Pool().'
        )


@cache
def _has_live_threads(process: int) -> bool:
    """Found by trying, since the fork may have come before recaudit was imported."""
    query = threading.Thread(target=pl.LazyFrame({"a": [2, 1]}).sort("a").collect, daemon=True)
    query.start()
    while query.is_alive():
        used = time.process_time()
        query.join(_IDLE_SECONDS)
        # A process that is merely busy goes on using the processor.
        if query.is_alive() and time.process_time() - used < 0.05:
            return False
    return True


def _become_worker() -> None:
    _this_thread.is_worker = True
