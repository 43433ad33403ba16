"""Array expressions, and the readers that write the code for their cells.

An `Array` only describes a value, such as `a * x + y`, so its type is known before any code is
written. Opening it gives a `Reader`, which writes the code for one cell. Readers call each other,
so a whole expression becomes the body of one loop, and needs no array for `a * x`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any

from numba import types

from streams.compiler.internals import cgutils
from streams.compiler.lanes import Refusal, TableType, from_cell, word
from streams.compiler.tables import candidates, load_cell
from streams.table import SMALL_TABLE

INT, FLOAT, BOOL = types.int64, types.float64, types.boolean
KINDS = {INT: int, FLOAT: float, BOOL: bool}
Shape = tuple[int, ...]
Index = Sequence[Any]
"""An LLVM integer for each axis."""


@dataclass(frozen=True)
class Code:
    """The function that is being written. `frame` gives it memory for local arrays."""

    context: Any
    builder: Any
    frame: Any

    @contextmanager
    def loops(self, shape: Shape) -> Iterator[list[Any]]:
        """Repeats the code written in its body for each index of the shape."""
        with ExitStack() as stack:
            yield [
                stack.enter_context(cgutils.for_range(self.builder, word(n))).index for n in shape
            ]

    def cast(self, value: Any, given: Any, wanted: Any) -> Any:
        return self.context.cast(self.builder, value, given, wanted)

    def offset(self, index: Index, strides: Sequence[int]) -> Any:
        """The sum of each index times its stride."""
        total = word(0)
        for each, stride in zip(index, strides, strict=True):
            total = self.builder.add(total, self.builder.mul(each, word(stride)))
        return total

    def variable(self, value: Any) -> Any:
        """The address of a new variable that holds the value."""
        return cgutils.alloca_once_value(self.builder, value)

    def local(self, dtype: Any, shape: Shape) -> "Cells":
        """Memory for a local array."""
        base = self.frame.reserve(8 * prod(shape))
        return Cells(self, local_type(dtype, shape), base, self.frame.stage, word(0))


class Reader:
    """`at(index)` writes the code for one cell.

    `reads` lists the memory that this code reads. Each entry also says whether that memory is
    read in step with the result, which means that cell i of the result needs only its cell i.
    """

    def __init__(self, at: Callable[[Index], Any], reads: Sequence[tuple["Cells", bool]] = ()):
        self.at, self.reads = at, reads

    def rearranged(self, source: Callable[[Index], Index]) -> "Reader":
        """A reader whose cell at `index` is this reader's cell at `source(index)`."""
        return Reader(lambda index: self.at(source(index)), [(c, False) for c, _ in self.reads])

    @property
    def is_flat(self) -> bool:
        """Whether the last index alone can count through all the cells."""
        return all(in_step and cells.table.is_contiguous for cells, in_step in self.reads)


class Cells(Reader):
    """Cells in memory, which can also be written. `picked` finds cells chosen by index arrays."""

    def __init__(
        self,
        code: Code,
        table: TableType,
        base: Any,
        part: Any,
        first: Any,
        picked: Callable[[Index], Any] | None = None,
    ) -> None:
        super().__init__(self._load, [(self, picked is None)])
        self.code, self.table, self.base, self.part = code, table, base, part
        self.first, self.picked = first, picked
        self.is_whole = picked is None and prod(table.shape) == table.cells and table.is_contiguous

    def _candidates(self, index: Index) -> Any:
        code, table = self.code, self.table
        cell = self.picked(index) if self.picked else code.offset(index, table.strides)
        if self.is_whole:  # once the loop is unrolled, every address is a constant
            table = table.changed(selected=False)
        else:
            cell = code.builder.add(self.first, cell)
        return candidates(code.context, code.builder, table, self.base, self.part, cell)

    def _load(self, index: Index) -> Any:
        builder = self.code.builder
        return from_cell(builder, self.table.dtype, load_cell(builder, self._candidates(index)))

    def put(self, index: Index, value: Any) -> None:
        """Writes a value that already has the table's type."""
        builder = self.code.builder
        stored = builder.zext(value, word) if value.type == cgutils.bool_t else value
        for address, hit in self._candidates(index):
            builder.store(builder.select(hit, stored, builder.load(address)), address)


@dataclass(frozen=True, eq=False)
class Array:
    """An array, or a number if its shape is empty.

    `table` is the type of a view, whose cells lie in memory. `constant` is the value of an integer
    that is known when the stage is compiled.
    """

    dtype: Any
    shape: Shape
    open: Callable[[Code], Any]
    table: TableType | None = None
    constant: int | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def type(self) -> Any:
        """The type that numba sees."""
        return self.table or (local_type(self.dtype, self.shape) if self.shape else self.dtype)


def local_type(dtype: Any, shape: Shape) -> TableType:
    cells = prod(shape)
    traits = dict.fromkeys(("strided", "refuses_nan", "refuses_infinity", "is_number"), False)
    traits |= {"local": True, "writable": True, "selected": cells <= SMALL_TABLE}
    return TableType(dtype, shape, cells, name="", kind=KINDS[dtype], **traits)


def view(table: TableType, locate: Callable[[Code], Sequence[Any]]) -> Array:
    """The cells of that type, at the base, part and first cell that `locate` gives."""
    return Array(table.dtype, table.shape, lambda code: Cells(code, table, *locate(code)), table)


def constant(value: Any) -> Array:
    dtype = next(dtype for dtype, kind in KINDS.items() if type(value) is kind)

    def opened(code: Code) -> Reader:
        return Reader(lambda index: code.context.get_constant(dtype, value))

    return Array(dtype, (), opened, constant=value if dtype == INT else None)


def computed(dtype: Any, shape: Shape, fill: Callable[[Code, Cells], None]) -> Array:
    """A new array, whose cells `fill` writes."""

    def opened(code: Code) -> Cells:
        cells = code.local(dtype, shape)
        fill(code, cells)
        return cells

    return Array(dtype, shape, opened)


def listed(items: Sequence[Any]) -> Array:
    """A vector of those numbers."""
    if not items or any(getattr(n, "shape", None) != () or n.dtype not in KINDS for n in items):
        raise Refusal("This list must hold numbers. Make an array of rows with np.array([x, y]).")
    dtype = max((each.dtype for each in items), key=[BOOL, INT, FLOAT].index)

    def fill(code: Code, cells: Cells) -> None:
        for at, each in enumerate(items):
            cells.put([word(at)], code.cast(each.open(code).at(()), each.dtype, dtype))

    return computed(dtype, (len(items),), fill)


def kept(array: Array) -> Array:
    """The array as a view. An expression is first computed into a local array."""
    if array.table:
        return array

    def locate(code: Code) -> Sequence[Any]:
        cells = array.open(code)
        if not (isinstance(cells, Cells) and cells.is_whole and cells.table == array.type):
            cells = copied(code, cells, array)
        return cells.base, cells.part, cells.first

    return view(array.type, locate)


def copied(code: Code, reader: Reader, array: Array) -> Cells:
    """A local array that holds what the reader of the array gives."""
    cells = code.local(array.dtype, array.shape)
    with each_index(code, array.shape, reader) as index:
        cells.put(index, reader.at(index))
    return cells


@contextmanager
def each_index(code: Code, shape: Shape, *readers: Reader) -> Iterator[Index]:
    """Loops over the cells of the readers, in one loop if their cells lie in a row."""
    if all(reader.is_flat for reader in readers):
        with code.loops((prod(shape),)) as (cell,):
            yield flat_index(shape, cell)
    else:
        with code.loops(shape) as index:
            yield index


def flat_index(shape: Shape, cell: Any) -> Index:
    return [*[word(0)] * (len(shape) - 1), cell]
