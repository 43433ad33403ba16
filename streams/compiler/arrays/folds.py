"""The loops that combine many cells into one, in a fixed order.

Adding floats in another order changes the last digits, so LLVM never vectorises a plain sum. A
long sum here has 32 partial sums, and cell i goes to partial sum i mod 32. Vector instructions of
any width give those same 32 numbers, so the result does not depend on the processor or the batch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from streams.compiler.arrays.expressions import (
    FLOAT,
    Array,
    Cells,
    Code,
    Index,
    Reader,
    computed,
    flat_index,
)
from streams.compiler.internals import cgutils
from streams.compiler.lanes import word
from streams.table import SMALL_TABLE

PARTIALS = 32
_ROWS = 4
"""Rows that one pass adds to the result. The order of the additions does not depend on it."""


@dataclass(frozen=True)
class Fold:
    """`combine(builder, a, b)` joins two numbers or two vectors. `neutral` changes no float."""

    combine: Callable[[Any, Any, Any], Any]
    neutral: float


def folded(fold: Fold, array: Array, axis: int | None) -> Array:
    """The array, combined along one axis or along all."""
    if axis is None or len(array.shape) == 1:

        def opened(code: Code) -> Reader:
            total = _of_all(code, fold, array, array.open(code))
            return Reader(lambda index: total)

        return Array(array.dtype, (), opened)
    shape = array.shape[:axis] + array.shape[axis + 1 :]

    def fill(code: Code, result: Cells) -> None:
        reader = array.open(code)
        with code.loops(shape[:axis]) as outer:
            if axis == len(shape):
                total = _along(code, fold, array.dtype, shape=array.shape, at=_row(reader, outer))
                result.put(outer, total)
            else:
                _by_rows(fold, reader, result, outer, array.shape[axis])

    return computed(array.dtype, shape, fill)


def _row(reader: Reader, outer: Index) -> Callable[[Any], Any]:
    return lambda cell: reader.at([*outer, cell])


def _of_all(code: Code, fold: Fold, array: Array, reader: Reader) -> Any:
    shape, dtype = array.shape, array.dtype
    if reader.is_flat:
        return _along(code, fold, dtype, (array.size,), lambda i: reader.at(flat_index(shape, i)))

    def within(outer: Index) -> Any:
        if len(outer) == len(shape) - 1:
            return _along(code, fold, dtype, shape, _row(reader, outer))
        return _in_turn(code, fold, shape[len(outer)], lambda i: within([*outer, i]))

    return within([])


def _in_turn(code: Code, fold: Fold, length: int, at: Callable[[Any], Any]) -> Any:
    builder, total = code.builder, code.variable(at(word(0)))
    with code.loops((length - 1,)) as (before,):
        value = at(builder.add(before, word(1)))
        builder.store(fold.combine(builder, builder.load(total), value), total)
    return builder.load(total)


def _along(code: Code, fold: Fold, dtype: Any, shape: Any, at: Callable[[Any], Any]) -> Any:
    """Combines the cells along the last axis of the shape."""
    builder, length = code.builder, shape[-1]
    if length <= SMALL_TABLE or dtype != FLOAT:
        return _in_turn(code, fold, length, at)
    vector = ir.VectorType(ir.DoubleType(), PARTIALS)
    partials = cgutils.alloca_once(builder, vector.element, PARTIALS)
    together = builder.bitcast(partials, vector.as_pointer())
    builder.store(vector([fold.neutral] * PARTIALS), together, align=8)

    def add(first: Any, count: int) -> None:
        with code.loops((count,)) as (each,):
            value, partial = at(builder.add(first, each)), builder.gep(partials, [each])
            builder.store(fold.combine(builder, builder.load(partial), value), partial)

    blocks, rest = divmod(length, PARTIALS)
    with code.loops((blocks,)) as (block,):
        add(builder.mul(block, word(PARTIALS)), PARTIALS)
    add(word(blocks * PARTIALS), rest)
    totals = builder.load(together, align=8)
    while (half := totals.type.count // 2) > 0:
        masks = (ir.VectorType(cgutils.int32_t, half)([*range(n, n + half)]) for n in (0, half))
        totals = fold.combine(builder, *(builder.shuffle_vector(totals, totals, m) for m in masks))
    return builder.extract_element(totals, word(0))


def _by_rows(fold: Fold, reader: Reader, result: Cells, outer: Index, length: int) -> None:
    """Combines whole rows, first to last, so that memory is read in the order in which it lies."""
    code, builder = result.code, result.code.builder

    def add(rows: list[Any], is_first: bool) -> None:
        with code.loops(result.table.shape[len(outer) :]) as inner:
            values = [reader.at([*outer, row, *inner]) for row in rows]
            total = values.pop(0) if is_first else result.at([*outer, *inner])
            for value in values:
                total = fold.combine(builder, total, value)
            result.put([*outer, *inner], total)

    passes, rest = divmod(length - 1, _ROWS)
    add([word(row) for row in range(rest + 1)], is_first=True)
    with code.loops((passes,)) as (each,):
        first = builder.mul(each, word(_ROWS))
        add([builder.add(first, word(rest + 1 + row)) for row in range(_ROWS)], is_first=False)
