"""Vectors whose length is known only as the step runs, such as `x[x > 0]` and `x[:n]`.

Such a vector is a stretch of an ordinary one. For `x[:n]` that is x itself. For `x[flags]` it is a
local array, into which the chosen cells are copied.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.extending import lower_builtin, models, register_model

from streams.compiler.arrays.expressions import INT, Array, Cells, Code, Reader, kept, view
from streams.compiler.internals import RefType, cgutils, iternext_impl
from streams.compiler.lanes import ArrayType, Refusal, TableType, declare_operator, note, word
from streams.compiler.tables import flag, least

UNKNOWN_LENGTH = (
    "The length of this vector is known only as the step runs, so it cannot be used here. You can "
    "take its sum, mean, max or len, do arithmetic with it, index it, or assign it."
)


class SelectionType(ArrayType):
    def __init__(self, whole: TableType) -> None:
        self.whole = whole
        super().__init__(f"some cells of {whole}")

    @property
    def iterator_type(self) -> Any:
        return _CursorType(self)


class _CursorType(types.SimpleIteratorType):
    def __init__(self, selection: SelectionType) -> None:
        self.selection = selection
        super().__init__(f"iter({selection})", selection.whole.dtype)


@register_model(SelectionType)
class _SelectionModel(models.StructModel):
    def __init__(self, manager: Any, kind: SelectionType) -> None:
        members = [("base", types.voidptr), ("part", types.voidptr), ("first", INT)]
        super().__init__(manager, kind, [*members, ("start", INT), ("length", INT)])


@register_model(_CursorType)
class _CursorModel(models.StructModel):
    def __init__(self, manager: Any, kind: _CursorType) -> None:
        members = [("selection", kind.selection), ("index", types.EphemeralPointer(INT))]
        super().__init__(manager, kind, members)


@dataclass(frozen=True)
class Stretch:
    """The `length` cells from `start` on."""

    cells: Cells
    start: Any
    length: Any

    def at(self, index: Any) -> Array:
        """One cell, as a number. An index past the end gives some cell of the whole vector."""
        builder, table = self.cells.code.builder, self.cells.table
        cell = least(builder, builder.add(self.start, index), word(table.shape[0] - 1))
        return number(table.dtype, self.cells.at([cell]))

    def require(self, length: Any) -> None:
        """Fails the run unless the stretch has that length."""
        builder = self.cells.code.builder
        note(builder, "undefined", builder.icmp_signed("!=", self.length, length))

    @contextmanager
    def indices(self) -> Iterator[Any]:
        with cgutils.for_range(self.cells.code.builder, self.length) as loop:
            yield loop.index

    def packed(self) -> Any:
        parts = [self.cells.base, self.cells.part, self.cells.first, self.start, self.length]
        return cgutils.make_anonymous_struct(self.cells.code.builder, parts)


@dataclass(frozen=True, eq=False)
class Selection:
    """Describes a stretch of a vector of the type `whole`, as an `Array` describes an array."""

    whole: TableType
    open: Callable[[Code], Stretch]

    @property
    def type(self) -> SelectionType:
        return SelectionType(self.whole)

    def of_length(self, length: int) -> Array:
        """The cells as an ordinary view. The run fails if their number is not `length`."""
        (room,), (stride,) = self.whole.shape, self.whole.strides
        if length > room:
            raise Refusal(f"This needs {length} cells, but they are picked from only {room}.")

        def locate(code: Code) -> Any:
            stretch = self.open(code)
            stretch.require(word(length))
            cells, start = stretch.cells, least(code.builder, stretch.start, word(room - length))
            first = code.builder.add(cells.first, code.offset([start], [stride]))
            return cells.base, cells.part, first

        return view(self.whole.reshaped((length,), (stride,)), locate)


def number(dtype: Any, value: Any) -> Array:
    return Array(dtype, (), lambda code: Reader(lambda index: value))


def unpacked(kind: SelectionType, value: Any) -> Selection:
    def opened(code: Code) -> Stretch:
        *where, start, length = cgutils.unpack_tuple(code.builder, value, 5)
        return Stretch(Cells(code, kind.whole, *where), start, length)

    return Selection(kind.whole, opened)


def flagged(array: Array, flags: Array) -> Selection:
    """`array[flags]`."""
    if flags.shape != array.shape:
        raise Refusal(
            "In x[flags], the flags must have the shape of x. To weigh whole rows, write flags @ x."
        )
    whole = Array(array.dtype, (array.size,), array.open).type

    def opened(code: Code) -> Stretch:
        builder, values, chosen = code.builder, array.open(code), flags.open(code)
        cells, count = code.local(array.dtype, whole.shape), code.variable(word(0))
        with code.loops(array.shape) as index:
            before = builder.load(count)
            cells.put([before], values.at(index))
            builder.store(builder.add(before, builder.zext(chosen.at(index), word)), count)
        return Stretch(cells, word(0), builder.load(count))

    return Selection(whole, opened)


@dataclass(frozen=True)
class Ends:
    """A slice whose ends are known only as the step runs. `value` is numba's slice."""

    value: Any


def sliced(array: Array, ends: Ends) -> Selection:
    """`array[start:stop]`. As in NumPy, a negative end counts back, and a far one is cut short."""
    if len(array.shape) > 1:
        raise Refusal(
            "Only a vector can take a slice whose ends are not known when the stage is compiled. "
            "For rows that move, index with an array, as in m[i + np.arange(3)]."
        )
    source, size = kept(array), word(array.size)

    def opened(code: Code) -> Stretch:
        builder = code.builder

        def above(end: Any, floor: Any) -> Any:
            return builder.select(builder.icmp_signed("<", end, floor), floor, end)

        def placed(end: Any) -> Any:
            is_negative = builder.icmp_signed("<", end, word(0))
            end = builder.select(is_negative, builder.add(end, size), end)
            return least(builder, above(end, word(0)), size)

        start, stop = (placed(builder.extract_value(ends.value, at)) for at in (0, 1))
        return Stretch(source.open(code), start, builder.sub(above(stop, start), start))

    return Selection(source.type, opened)


def cell_of(selection: Selection, index: Any) -> Array:
    """`selection[index]`, for an integer."""
    if not isinstance(index, Array) or index.shape or index.dtype != INT:
        raise Refusal(UNKNOWN_LENGTH)

    def opened(code: Code) -> Reader:
        builder, stretch, at = code.builder, selection.open(code), index.open(code).at(())
        if selection.whole.traits["local"]:
            is_negative = builder.icmp_signed("<", at, word(0))
            at = builder.select(is_negative, builder.add(at, stretch.length), at)
        outside = builder.icmp_unsigned(">=", at, stretch.length)
        flag(builder, stretch.cells.part, "outside", outside)
        return stretch.at(at).open(code)

    return Array(selection.whole.dtype, (), opened)


def length_of(selection: Selection) -> Array:
    return Array(INT, (), lambda code: number(INT, selection.open(code).length).open(code))


declare_operator(len, SelectionType, lambda selection: INT)
lower_builtin(len, SelectionType)(lambda _, builder, __, args: builder.extract_value(args[0], 4))


@lower_builtin("getiter", SelectionType)
def _iterate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = cgutils.alloca_once_value(builder, word(0))
    return cgutils.make_anonymous_struct(builder, [args[0], index])


@lower_builtin("iternext", _CursorType)
@iternext_impl(RefType.UNTRACKED)
def _next_cell(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    value, counter = cgutils.unpack_tuple(builder, args[0], 2)
    code, index = Code(context, builder, None), builder.load(counter)
    stretch = unpacked(signature.args[0].selection, value).open(code)
    result.set_valid(builder.icmp_signed("<", index, stretch.length))
    result.yield_(stretch.at(index).open(code).at(()))
    builder.store(builder.add(index, word(1)), counter)
