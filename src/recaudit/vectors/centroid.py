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
from recaudit.native import emit_prefetch, intrinsic, kernel, over_rows

_LINES_A_PASS = 4
_ENTRIES_AHEAD = 48
_LINE = ir.VectorType(ir.FloatType(), LANES)
_FIRST_LANE = ir.VectorType(ir.IntType(32), LANES)(None)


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
    # Backwards, because the last columns hold the count that all are divided by.
    for column in range((width - 1) // step * step, -1, -step):
        lines = min(step, width - column) // LANES
        for row in range(start, stop):
            first, last = offsets[row], offsets[row + 1]
            _average(table, items, means, first, last, row, column, lines, dimensions)


@intrinsic
def _average(
    _: Any,
    table: Any,
    items: Any,
    means: Any,
    first: Any,
    last: Any,
    row: Any,
    column: Any,
    lines: Any,
    dimensions: Any,
) -> Any:
    """The mean of ``table[items[first:last]]`` into some lines of ``means[row]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vectors, codes, out = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(3)
        )
        first, last, row, column, lines, dimensions = arguments[3:]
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
            store_means([builder.load(total) for total in totals])

        def store_means(sums: list[Any]) -> None:
            places = lines_of(out, row, len(sums))
            for total, line in zip(sums, places, strict=True):
                builder.store(total, line, align=4)
            counter = builder.gep(out.data, [builder.add(builder.mul(row, width), dimensions)])
            known = builder.load(counter)
            alone = builder.insert_element(_LINE(None), known, index(0))
            divisor = builder.shuffle_vector(alone, alone, _FIRST_LANE)
            for total, line in zip(sums, places, strict=True):
                builder.store(builder.fdiv(total, divisor), line, align=4)
            builder.store(known, counter)

        for count in range(1, _LINES_A_PASS + 1):
            with builder.if_then(builder.icmp_signed("==", lines, index(count))):
                add_lines(count)

    return types.void(table, items, means, *[types.intp] * 6), generate
