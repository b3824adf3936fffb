"""Compiled kernels, and the threads that run them.

Kernels release the GIL and take a range of rows, for ``over_rows``. That compiles in a fraction of
the time that ``parallel=True`` takes, and gives the same result for any number of threads.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
import numba.extending
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys  # type: ignore[attr-defined]

F = TypeVar("F", bound=Callable[..., Any])
Job = TypeVar("Job")
Result = TypeVar("Result")

_CHUNKS_PER_THREAD = 4
_FEWEST_ROWS_PER_CHUNK = 32
_this_thread = threading.local()


class _MachineCode(FunctionCache):
    """Numba's cache, less the import of its whole compiler and of SciPy before each run's first
    load, which takes longer than the rest of a small ``infer``."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


def kernel(function: F) -> F:
    """Compile a loop on first use, and keep the machine code on disk."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    compiled._cache = _MachineCode(function)  # type: ignore[no-untyped-call]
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


def _become_worker() -> None:
    _this_thread.is_worker = True
