"""Indexing by slices and by arrays of integers, with NumPy's rules."""

from typing import Any

from streams.compiler.arrays.expressions import (
    BOOL,
    INT,
    Array,
    Cells,
    Code,
    Index,
    Reader,
    each_index,
    kept,
    listed,
    local_type,
    view,
)
from streams.compiler.arrays.selections import Ends, Selection, cell_of, flagged, sliced
from streams.compiler.arrays.shapes import broadcast, common_shape, nonempty
from streams.compiler.internals import cgutils
from streams.compiler.lanes import Refusal, word
from streams.compiler.tables import within

_ON_STACK = 512
"""Up to this many checked indices lie on the stack, where LLVM knows that no write changes them."""


def get_item(array: Any, index: Any) -> Any:
    """`array[index]`."""
    if isinstance(array, Selection):
        return cell_of(array, index)
    if isinstance(index, Ends):
        return sliced(array, index)
    return flagged(array, index) if are_flags(index) else select(array, index)


def are_flags(index: Any) -> bool:
    return isinstance(index, Array) and bool(index.shape) and index.dtype == BOOL


def select(array: Array, index: Any) -> Array:
    """The same for an index whose result has a known shape. Without index arrays it is a view."""
    source = kept(array)
    given = index if isinstance(index, tuple) else (index,)
    items = _completed(tuple(listed(i) if isinstance(i, tuple) else i for i in given), array)
    axes = zip(array.shape, source.type.strides, strict=True)
    shape, strides, skipped = [], [], 0
    chosen: list[tuple[Any, int, int]] = []
    for item in items:
        length, stride = (1, 0) if item is None else next(axes)
        if isinstance(item, Array):
            chosen.append((item, length, stride))
        else:
            cells = range(length)[item or slice(None)]
            shape.append(len(cells))
            strides.append(stride * cells.step)
            skipped += stride * cells.start
    pickers = [each for each in chosen if getattr(each[0], "shape", ())]

    def locate(code: Code) -> Any:
        cells = source.open(code)
        first = code.builder.add(cells.first, word(skipped))
        for item, length, stride in (each for each in chosen if each not in pickers):
            start = within(code.builder, cells.table, cells.part, item.open(code).at(()), length)
            first = code.builder.add(first, code.offset([start], [stride]))
        return cells.base, cells.part, first

    if not pickers:
        return view(source.type.reshaped(nonempty(tuple(shape)), tuple(strides)), locate)
    block = common_shape(*(item.shape for item, _, _ in pickers))
    # NumPy puts the axes of the index arrays where those stand, or first if they stand apart.
    places = [at for at, item in enumerate(items) if isinstance(item, Array)]
    before = places[0] if places[-1] - places[0] < len(places) else 0
    after = before + len(block)

    def opened(code: Code) -> Cells:
        base, part, first = locate(code)
        offsets = _offsets(Cells(code, source.type, base, part, first), pickers, block)

        def picked(index: Index) -> Any:
            rest = code.offset([*index[:before], *index[after:]], strides)
            return code.builder.add(offsets.at(index[before:after]), rest)

        return Cells(code, source.type, base, part, first, picked)

    return Array(array.dtype, nonempty((*shape[:before], *block, *shape[before:])), opened)


def _completed(items: tuple[Any, ...], array: Array) -> list[Any]:
    """The index with an item for every axis."""
    for item in items:
        if are_flags(item) or isinstance(item, Ends):
            raise Refusal(
                "Flags, and a slice whose ends are not known when the stage is compiled, must be "
                "the only index. Write m[i][flags] in place of m[i, flags]."
            )
        is_whole = isinstance(item, Array) and item.dtype == INT
        if not (is_whole or isinstance(item, slice) or item in (None, ...)):
            raise Refusal("An index must be an integer, a slice or an array of integers.")
    missing = len(array.shape) - sum(item not in (None, ...) for item in items)
    if missing < 0 or items.count(...) > 1:
        raise Refusal(f"These are too many indices for a table of shape {array.shape}.")
    at = items.index(...) if ... in items else len(items)
    return [*items[:at], *[slice(None)] * missing, *items[at + 1 :]]


def _offsets(cells: Cells, pickers: list[tuple[Array, int, int]], block: Any) -> Reader:
    """Checks the index arrays once, and keeps the cell that each of their entries picks."""
    code, builder = cells.code, cells.code.builder
    readers = [broadcast(item, block).open(code) for item, _, _ in pickers]
    table = local_type(INT, block)
    if table.cells <= _ON_STACK:
        base = builder.bitcast(cgutils.alloca_once(builder, word, table.cells), cgutils.voidptr_t)
        offsets = Cells(code, table, base, cells.part, word(0))
    else:
        offsets = code.local(INT, block)
    with each_index(code, block, *readers) as index:
        checked = [
            within(builder, cells.table, cells.part, reader.at(index), length)
            for reader, (_, length, _) in zip(readers, pickers, strict=True)
        ]
        offsets.put(index, code.offset(checked, [stride for _, _, stride in pickers]))
    return offsets
