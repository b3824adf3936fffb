"""The centroid kernel: the mean vector of each row's items.

Its time goes on fetching vectors from memory. So the running sum stays in registers, and each
vector is asked for well before it is needed. Numba can say neither, hence the few lines of LLVM,
which are the same for every processor.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from recaudit.data import Codes, Floats, ItemLists, ItemVectors, Offsets
from recaudit.kernels import kernel, over_rows

LANES = 16
"""The float32 values in a cache line."""
_LINES_AHEAD = 112
_LINE = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_FOR_READING_SOON = _INT(0), _INT(3), _INT(1)
_tables: WeakKeyDictionary[ItemVectors, np.ndarray] = WeakKeyDictionary()


def centroids(lists: ItemLists, vectors: ItemVectors) -> Floats:
    """Items without a vector are skipped; a row with none at all is NaN."""
    means = np.empty((len(lists), vectors.dimensions), np.float32)
    if vectors not in _tables:
        _tables[vectors] = _padded(vectors)
    over_rows(_centroids, len(lists), lists.offsets, lists.items, _tables[vectors], means)
    return means


def _padded(vectors: ItemVectors) -> np.ndarray:
    """Rows that fill whole cache lines, with a 1 after each known vector so that sums count."""
    n_items, dimensions = vectors.values.shape
    width = (dimensions // LANES + 1) * LANES
    memory = np.zeros(n_items * width + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    rows = memory[start : start + n_items * width].reshape(n_items, width)
    rows[:, :dimensions], rows[:, dimensions] = vectors.values, vectors.known
    # As records, the rows carry their width in their type, and the kernel is compiled for it.
    return rows.view([("lanes", np.float32, (width,))]).ravel()


@kernel
def _centroids(
    start: int, stop: int, offsets: Offsets, items: Codes, table: Any, means: Floats
) -> None:
    dimensions = means.shape[1]
    total = np.empty(dimensions + LANES, np.float32)
    for row in range(start, stop):
        _add_up(table, items, offsets[row], offsets[row + 1], total)  # type: ignore[call-arg]
        count = total[dimensions]
        for d in range(dimensions):
            means[row, d] = total[d] / count


@intrinsic
def _add_up(_: Any, table: Any, items: Any, first: Any, last: Any, total: Any) -> Any:
    """``total[:] = sum(table[item] for item in items[first:last])``, a cache line at a time."""
    lines = range(table.dtype.size // (4 * LANES))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows, codes, out = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 1, 4)
        )
        index = arguments[2].type

        def line_of(address: Any, line: int) -> Any:
            return builder.gep(builder.bitcast(address, _LINE.as_pointer()), [index(line)])

        def row_of(entry: Any) -> Any:
            return builder.gep(rows.data, [builder.load(builder.gep(codes.data, [entry]))])

        hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        prefetch = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        sums = [cgutils.alloca_once_value(builder, _LINE(None)) for _ in lines]
        with cgutils.for_range(builder, arguments[3], start=arguments[2]) as loop:
            later = builder.add(loop.index, index(_LINES_AHEAD // len(lines) + 1))
            later = builder.select(builder.icmp_signed("<", later, codes.nitems), later, loop.index)
            current, upcoming = row_of(loop.index), row_of(later)
            for line in lines:
                address = builder.bitcast(line_of(upcoming, line), cgutils.voidptr_t)
                builder.call(prefetch, [address, *_FOR_READING_SOON])
                values = builder.load(line_of(current, line), align=4)
                builder.store(builder.fadd(builder.load(sums[line]), values), sums[line])
        for line in lines:
            builder.store(builder.load(sums[line]), line_of(out.data, line), align=4)

    return types.void(table, items, types.intp, types.intp, total), generate
