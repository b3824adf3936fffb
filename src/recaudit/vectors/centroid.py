"""The centroid kernel: the mean vector of each row's items.

Its time goes on fetching vectors from memory. So it adds a few cache lines of each at a time,
which keeps the sums in registers and more of the table in the cache, and it asks for each well
before it is needed. Numba can say neither, hence the LLVM, which is the same for every processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from recaudit.data import Codes, Floats, ItemLists, ItemVectors, Offsets
from recaudit.data.item_vectors import LANES, in_cache_lines
from recaudit.kernels import emit_prefetch, intrinsic, kernel
from recaudit.threads import over_rows

_LINES_A_PASS = 4
_ENTRIES_AHEAD = 48
_LINE = ir.VectorType(ir.FloatType(), LANES)


def centroids(lists: ItemLists, vectors: ItemVectors) -> Floats:
    """Items without a vector are skipped; a row with none at all is NaN."""
    means = in_cache_lines(np.empty, len(lists), vectors.lines.shape[1])
    arguments = lists.offsets, lists.items, vectors.lines, vectors.dimensions, means
    over_rows(_centroids, len(lists), *arguments)
    return means[:, : vectors.dimensions]


@kernel
def _centroids(
    start: int,
    stop: int,
    offsets: Offsets,
    items: Codes,
    table: Floats,
    dimensions: int,
    means: Floats,
) -> None:
    width, step = table.shape[1], _LINES_A_PASS * LANES
    for column in range(0, width, step):
        lines = min(step, width - column) // LANES
        for row in range(start, stop):
            _add_up(table, items, means, offsets[row], offsets[row + 1], row, column, lines)
            if column + step >= width:
                count = means[row, dimensions]
                for place in range(width):
                    means[row, place] /= count


@intrinsic
def _add_up(
    _: Any,
    table: Any,
    items: Any,
    sums: Any,
    first: Any,
    last: Any,
    row: Any,
    column: Any,
    lines: Any,
) -> Any:
    """``sums[row] = table[items[first:last]].sum(axis=0)``, in some lines from a column on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vectors, codes, out = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(3)
        )
        first, last, row, column, lines = arguments[3:]
        index, width = first.type, builder.extract_value(vectors.shape, 1)

        def lines_of(array: Any, number: Any, count: int) -> list[Any]:
            start = builder.gep(array.data, [builder.add(builder.mul(number, width), column)])
            start = builder.bitcast(start, _LINE.as_pointer())
            return [builder.gep(start, [index(line)]) for line in range(count)]

        def item_at(entry: Any) -> Any:
            return builder.sext(builder.load(builder.gep(codes.data, [entry])), index)

        def add_lines(count: int) -> None:
            totals = [cgutils.alloca_once_value(builder, _LINE(None)) for _ in range(count)]
            with cgutils.for_range(builder, last, start=first) as loop:
                later = builder.add(loop.index, index(_ENTRIES_AHEAD))
                later = builder.select(builder.icmp_signed("<", later, codes.nitems), later, first)
                for line in lines_of(vectors, item_at(later), count):
                    emit_prefetch(builder, line)
                current = lines_of(vectors, item_at(loop.index), count)
                for line, total in zip(current, totals, strict=True):
                    added = builder.fadd(builder.load(total), builder.load(line, align=4))
                    builder.store(added, total)
            for line, total in zip(lines_of(out, row, count), totals, strict=True):
                builder.store(builder.load(total), line, align=4)

        for count in range(1, _LINES_A_PASS + 1):
            with builder.if_then(builder.icmp_signed("==", lines, index(count))):
                add_lines(count)

    return types.void(table, items, sums, *[types.intp] * 5), generate
