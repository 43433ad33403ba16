"""Assigns an array to cells in memory.

NumPy computes the whole right side before it writes the first cell. One loop that computes and
writes gives the same result only if no write changes a cell that is still to be read. Where one
might, as in `a[1:] = a[:-1]`, the right side is first computed into a local array.
"""

from dataclasses import replace
from typing import Any

from streams.compiler.arrays.expressions import (
    BOOL,
    FLOAT,
    INT,
    KINDS,
    Array,
    Cells,
    Code,
    Reader,
    computed,
    copied,
    each_index,
    listed,
)
from streams.compiler.arrays.indexing import are_flags, select
from streams.compiler.arrays.selections import (
    UNKNOWN_LENGTH,
    Ends,
    Selection,
    Stretch,
    number,
    sliced,
)
from streams.compiler.arrays.shapes import broadcast, common_shape, restrided
from streams.compiler.internals import cgutils
from streams.compiler.lanes import Refusal, TableType, mark_overwriting, to_cell, word
from streams.compiler.tables import flag
from streams.table import SMALL_TABLE

_WIDTH = {BOOL: 0, INT: 1, FLOAT: 2}


def set_item(array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`."""
    if isinstance(array, Selection):
        raise Refusal(UNKNOWN_LENGTH)
    if isinstance(index, Ends):
        return assigned_stretch(sliced(array, index), value)
    if not are_flags(index):
        return assigned(select(array, index), value, array.type)
    if index.shape != array.shape or getattr(value, "shape", ()) != ():
        raise Refusal(
            "In x[flags] = y, the flags must have the shape of x, and y must be a number or some "
            "cells such as z[flags]."
        )
    if isinstance(value, Selection):
        return _scattered(array, index, value)
    _check(array, value, array.type)

    def opened(code: Code) -> Reader:
        flags, old = index.open(code), array.open(code)
        new = code.cast(value.open(code).at(()), value.dtype, array.dtype)
        return Reader(
            lambda at: code.builder.select(flags.at(at), new, old.at(at)),
            [*flags.reads, *old.reads],
        )

    return assigned(array, Array(array.dtype, array.shape, opened), array.type)


def _scattered(array: Array, flags: Array, values: Selection) -> Array:
    """`array[flags] = values`: the flagged cells take the values, one after the other."""
    _check(array, number(values.whole.dtype, None), array.type)

    def fill(code: Code, cells: Cells) -> None:
        builder, count = code.builder, code.variable(word(0))
        stretch, chosen, old = values.open(code), flags.open(code), array.open(code)
        with code.loops(array.shape) as index:
            before, is_chosen = builder.load(count), chosen.at(index)
            new = code.cast(stretch.at(before).open(code).at(()), values.whole.dtype, array.dtype)
            cells.put(index, builder.select(is_chosen, new, old.at(index)))
            builder.store(builder.add(before, builder.zext(is_chosen, word)), count)
        stretch.require(builder.load(count))

    return assigned(array, computed(array.dtype, array.shape, fill), array.type)


def assigned_stretch(target: Selection, value: Any, keeps_nan: bool = True) -> Selection:
    """The target. Opening it writes the value, which may be a number, to its cells."""
    whole, is_selection = target.whole, isinstance(value, Selection)
    value = listed(value) if isinstance(value, tuple) else value
    length = value.shape[-1] if getattr(value, "shape", ()) else 0

    def write(cells: Selection, new: Any) -> Array:
        return assigned(cells.of_length(length or 1), new, whole, keeps_nan)

    write(target, number(value.whole.dtype, None) if is_selection else value)  # it may refuse

    def opened(code: Code) -> Stretch:
        stretch = target.open(code)
        if length:
            write(replace(target, open=lambda _: stretch), value).open(code)
            return stretch
        if is_selection:  # the two may overlap
            source = value.open(code)
            source.require(stretch.length)
            cells = code.local(value.whole.dtype, value.whole.shape)
            with source.indices() as index:
                cells.put([index], source.at(index).open(code).at(()))
            source = Stretch(cells, word(0), source.length)
        with stretch.indices() as index:
            cell = Stretch(stretch.cells, code.builder.add(stretch.start, index), word(1))
            new = source.at(index) if is_selection else value
            write(replace(target, open=lambda _: cell), new).open(code)
        return stretch

    return replace(target, open=opened)


def assigned(target: Array, value: Any, table: TableType, keeps_nan: bool = True) -> Array:
    """The target, which is some cells of `table`. Opening it writes the value to those cells."""
    if isinstance(value, Selection):
        value = value.of_length(target.shape[-1])
    elif isinstance(value, tuple):
        value = listed(value)
    _check(target, value, table)
    if (extra := len(value.shape) - len(target.shape)) > 0 and set(value.shape[:extra]) == {1}:
        value = restrided(value, value.shape[extra:], value.type.strides[extra:])
    if common_shape(target.shape, value.shape) != target.shape:
        raise Refusal(f"Cells of shape {target.shape} cannot take an array of shape {value.shape}.")
    source = broadcast(value, target.shape)

    def opened(code: Code) -> Cells:
        reader, cells = source.open(code), target.open(code)
        if not keeps_nan:
            mark_overwriting(code.builder.module, table.traits["name"])
        rivals = [read for read in reader.reads if _may_collide(cells, *read)]
        if not rivals:
            _write(cells, reader, source)
        elif target.size <= SMALL_TABLE or cells.picked:
            _write(cells, copied(code, reader, source), source)
        else:
            collides = cgutils.false_bit
            for rival in rivals:
                collides = code.builder.or_(collides, _collides(cells, *rival))
            with code.builder.if_else(collides) as (if_so, if_not):
                with if_so:
                    _write(cells, copied(code, reader, source), source)
                with if_not:
                    _write(cells, reader, source)
        return cells

    return Array(target.dtype, target.shape, opened, target.table)


def _check(target: Array, value: Any, table: TableType) -> None:
    if not table.traits["writable"]:
        raise Refusal("This table cannot be assigned: only writes() and memory() fields can.")
    if not isinstance(value, Array):
        raise Refusal("A table takes a number or an array. Make an array with np.array((x, y)).")
    if _WIDTH.get(value.dtype, 1) > _WIDTH.get(target.dtype, 1):
        raise Refusal(
            f"This table holds {target.dtype}, and cannot take {value.dtype}. Convert it first, "
            f"as in x.astype({KINDS.get(target.dtype, int).__name__})."
        )


def _write(cells: Cells, reader: Reader, source: Array) -> None:
    code, builder, traits = cells.code, cells.code.builder, cells.table.traits
    amiss = code.variable(word(0))
    with each_index(code, source.shape, cells, reader) as index:
        value = reader.at(index)
        value = to_cell(
            code.context, builder, value, source.dtype, cells.table.dtype, traits["kind"]
        )
        cells.put(index, value)
        if traits["refuses_nan"]:
            if traits["refuses_infinity"]:  # x - x has no bit set, unless x is NaN or infinite
                bits = builder.bitcast(builder.fsub(value, value), word)
            else:
                bits = builder.sext(builder.fcmp_unordered("uno", value, value), word)
            builder.store(builder.or_(builder.load(amiss), bits), amiss)
    if traits["refuses_nan"]:
        flag(builder, cells.part, "diverged", builder.load(amiss))


def _is_alike(written: Cells, read: Cells, in_step: bool) -> bool:
    """Whether the two go through memory in the same way, so that only their starts can differ."""
    return in_step and not written.picked and written.table.strides == read.table.strides


def _may_collide(written: Cells, read: Cells, in_step: bool) -> bool:
    """Whether the types leave it open that a write changes a cell that is still to be read."""
    ours, theirs = written.table, read.table
    if (ours.dtype, ours.cells) != (theirs.dtype, theirs.cells):
        return False
    # An input can be the stage's own output under another name.
    if theirs.traits["writable"] and ours.traits["name"] != theirs.traits["name"]:
        return False
    starts_alike = written.first is read.first or (written.is_whole and read.is_whole)
    return not (starts_alike and _is_alike(written, read, in_step))


def _collides(written: Cells, read: Cells, in_step: bool) -> Any:
    """The same question, asked of the addresses. LLVM can often answer it as it compiles."""
    builder = written.code.builder
    collides = builder.icmp_unsigned("==", written.base, read.base)
    if not read.picked:
        (low, high), (other_low, other_high) = _span(written), _span(read)
        collides = builder.and_(collides, builder.icmp_signed("<=", low, other_high))
        collides = builder.and_(collides, builder.icmp_signed("<=", other_low, high))
    if _is_alike(written, read, in_step):
        collides = builder.and_(collides, builder.icmp_signed("!=", written.first, read.first))
    return collides


def _span(cells: Cells) -> list[Any]:
    """The lowest and the highest cell of a view."""
    reaches = [(n - 1) * s for n, s in zip(cells.table.shape, cells.table.strides, strict=True)]
    ends = sum(min(0, each) for each in reaches), sum(max(0, each) for each in reaches)
    return [cells.code.builder.add(cells.first, word(end)) for end in ends]
