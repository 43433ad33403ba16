"""Tells numba how compiled code finds `self` and its attributes, and what types they have.

`self` is a pointer to an array of addresses: those of the kernel's `HEADER`, and then that of each
member in turn, a nested part having the same form. Once a stage is inlined into its kernel, every
address is a constant offset from the lane, and the array disappears.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any, ClassVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from streams.compiler.failures import OVERWRITES, symbol_for
from streams.compiler.internals import (
    AbstractTemplate,
    AttributeTemplate,
    TypingError,
    cgutils,
    cpu_target,
    infer_global,
)
from streams.compiler.kernel import HEADER, NOTES
from streams.errors import suggest

word = ir.IntType(64)
REFUSED = "Refused: "
KNOWN_SHAPE = "known shape"
"""An attribute of tables: `shape`, with each length kept in its type."""


class Refusal(TypingError):
    """Says why some code cannot be compiled. A prefix marks the message in numba's long report."""

    def __init__(self, cause: str, loc: Any = None) -> None:
        super().__init__(cause if REFUSED in cause else f"{REFUSED}{cause}\n", loc=loc)


@dataclass(frozen=True)
class Member:
    """An attribute: at `index` in the array of addresses, or a constant, method or property."""

    type: Any
    index: int | None = None
    constant: Any = None
    writable: bool = False
    getter: Any = None
    stored: Any = None
    """The type of the cell, which for an input may be narrower than the one declared."""
    kind: Any = None
    """The declared type, such as `np.uint8`, which every value that is written must fit."""


class PartType(types.Type):
    def __init__(self, name: str, member: Callable[[Any, str], Member | None], names: Any) -> None:
        self.member, self.names = member, names
        super().__init__(name)


class ArrayType(types.IterableType):
    """The base of the types that array notation works on."""


class TableType(ArrayType):
    """A view of a table or of a local array, which has `cells` in all.

    The view has the given `shape`, and its `strides` count the cells between neighbours.
    """

    properties: ClassVar[dict[str, Any]] = {}
    """The attributes that are views, such as `T`. `notation.catalog` supplies them."""

    def __init__(
        self, dtype: Any, shape: tuple[int, ...], cells: int, strides: Any = None, **traits: Any
    ) -> None:
        self.dtype, self.shape, self.cells, self.traits = dtype, shape, cells, traits
        usual = tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))
        axes = zip(shape, strides or usual, usual, strict=True)
        self.strides = tuple(given if length > 1 else plain for length, given, plain in axes)
        self.ndim, self.is_contiguous = len(shape), self.strides == usual
        flags = sorted(name for name, trait in traits.items() if trait is True)
        flags += [str(cells), str(self.strides), traits["kind"].__name__]
        super().__init__(f"Table[{dtype}, {shape} of {traits['name']!r}, {flags}]")

    def reshaped(self, shape: tuple[int, ...], strides: Any = None) -> Any:
        if not shape:
            return self.dtype
        return TableType(self.dtype, shape, self.cells, strides, **self.traits)

    def changed(self, **traits: Any) -> "TableType":
        return TableType(self.dtype, self.shape, self.cells, self.strides, **self.traits | traits)

    @property
    def iterator_type(self) -> Any:
        return RowsType(self)


class RowsType(types.SimpleIteratorType):
    def __init__(self, table: TableType) -> None:
        self.table = table
        super().__init__(f"iter({table})", table.reshaped(table.shape[1:], table.strides[1:]))


class MethodType(types.Callable):
    """A compiled function, bound to a part."""

    def __init__(self, owner: Any, function: Any) -> None:
        self.owner, self.function = owner, function
        super().__init__(f"{owner}.{function}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return self.function.get_call_type(context, (self.owner, *args), kws).as_method()

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self.function.get_impl_key(signature)


class ChoiceType(types.Dummy):
    """An option's text. Comparing it is decided at compile time."""

    def __init__(self, text: str) -> None:
        self.text = text
        super().__init__(f"option {text!r}")


register_model(PartType)(models.OpaqueModel)
register_model(ChoiceType)(models.OpaqueModel)
register_model(MethodType)(lambda manager, method: manager.lookup(method.owner))


@register_model(TableType)
class TableModel(models.StructModel):
    def __init__(self, manager: Any, table: TableType) -> None:
        members = [("base", types.voidptr), ("part", types.voidptr), ("first", types.int64)]
        super().__init__(manager, table, members)


@register_model(RowsType)
class RowsModel(models.StructModel):
    def __init__(self, manager: Any, rows: RowsType) -> None:
        members = [("table", rows.table), ("index", types.EphemeralPointer(types.int64))]
        super().__init__(manager, rows, members)


def _stored(context: Any, dtype: Any) -> Any:
    return word if dtype == types.boolean else context.get_value_type(dtype)


def cell_address(context: Any, builder: Any, base: Any, dtype: Any, offset: Any) -> Any:
    typed = builder.bitcast(base, _stored(context, dtype).as_pointer())
    return builder.gep(typed, [offset], inbounds=True)


def from_cell(builder: Any, dtype: Any, value: Any) -> Any:
    return builder.icmp_signed("!=", value, word(0)) if dtype == types.boolean else value


@lower_cast(types.IntEnumMember, types.Float)
def member_as_float(context: Any, builder: Any, member: Any, wanted: Any, value: Any) -> Any:
    """numba converts the member of an `IntEnum` only to an integer."""
    return context.cast(builder, value, member.dtype, wanted)


def to_cell(context: Any, builder: Any, value: Any, given: Any, dtype: Any, kind: Any) -> Any:
    """Converts a value for storing in a cell. An integer that does not fit `kind` fails the run."""
    value = context.cast(builder, value, given, dtype)
    if isinstance(dtype, types.Integer):
        is_signed, limits = getattr(given, "signed", True), np.iinfo(kind)
        if is_signed and limits.min > -(2**63):
            note(builder, "overflow", builder.icmp_signed("<", value, word(limits.min)))
        if limits.max < (2**63 - 1 if is_signed else 2**64 - 1):
            compare = builder.icmp_signed if is_signed else builder.icmp_unsigned
            note(builder, "overflow", compare(">", value, word(limits.max)))
    elif kind is np.float32:
        value = builder.fpext(builder.fptrunc(value, ir.FloatType()), value.type)
    return builder.zext(value, word) if dtype == types.boolean else value


def note_address(builder: Any, name: str, kind: Any) -> Any:
    """The address of one of the kernel's `NOTES`."""
    notes = builder.bitcast(builder.function.args[1], word.as_pointer())
    return builder.bitcast(builder.gep(notes, [word(NOTES.index(name))]), kind.as_pointer())


def note(builder: Any, name: str, failed: Any) -> None:
    """Records the fault `name` if `failed` is true. It needs no branch, so it can be vectorised."""
    seen = note_address(builder, name, ir.IntType(1))
    builder.store(builder.or_(builder.load(seen), failed), seen)


def mark_overwriting(module: Any, field: str) -> None:
    """Tells the kernel that a write to the field could hide a NaN."""
    if (symbol := symbol_for(OVERWRITES, field)) not in module.globals:
        mark = ir.GlobalVariable(module, ir.IntType(8), symbol)
        mark.linkage, mark.initializer = "weak_odr", ir.IntType(8)(1)


def _address(builder: Any, part: Any, index: int) -> Any:
    return builder.gep(builder.bitcast(part, cgutils.voidptr_t.as_pointer()), [word(index)])


def header(builder: Any, part: Any, name: str, kind: Any) -> Any:
    """The address of an entry of the part's header."""
    address = builder.load(_address(builder, part, list(HEADER).index(name)))
    return builder.bitcast(address, kind.as_pointer())


@infer_getattr
class PartAttributes(AttributeTemplate):
    key = PartType

    def generic_resolve(self, part: PartType, name: str) -> Any:
        if (member := part.member(part, name)) is None:
            raise TypingError(
                f"self.{name} is not declared; state needs `{name}: float = memory()` in the "
                f"class. {suggest(name, part.names)}"
            )
        return member.type


@lower_getattr_generic(PartType)
def read_member(context: Any, builder: Any, part: PartType, value: Any, name: str) -> Any:
    member = part.member(part, name)
    assert member is not None
    if member.getter:
        return context.get_function(member.getter, member.type(part))(builder, [value])
    if isinstance(member.type, MethodType):
        return value
    if isinstance(member.type, ChoiceType | types.Callable):
        return context.get_dummy_value()
    if member.index is None:
        return context.get_constant_generic(builder, member.type, member.constant)
    address = _address(builder, value, member.index)
    if isinstance(member.type, PartType):
        return builder.bitcast(address, cgutils.voidptr_t)
    if isinstance(member.type, TableType):
        return cgutils.make_anonymous_struct(builder, [builder.load(address), value, word(0)])
    cell = cell_address(context, builder, builder.load(address), member.stored, word(0))
    loaded = from_cell(builder, member.stored, builder.load(cell))
    return context.cast(builder, loaded, member.stored, member.type)


@lower_setattr_generic(PartType)
def write_member(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    part, given = signature.args
    member = part.member(part, name)
    base = builder.load(_address(builder, args[0], member.index))
    value = to_cell(context, builder, args[1], given, member.type, member.kind)
    builder.store(value, cell_address(context, builder, base, member.type, word(0)))


def declare_operator(function: Any, owner: type, result: Callable[..., Any]) -> None:
    class Template(AbstractTemplate):
        prefer_literal = owner is TableType  # the ends of a slice are in its type

        def generic(self, args: Any, kws: Any) -> Any:
            returned = result(*args) if isinstance(args[0], owner) else None
            return None if returned is None else returned(*args)

    infer_global(function)(Template)


def _indexing(part: PartType, index: Any) -> tuple[Any, Any]:
    """The method that `part[index]` calls, and its signature."""
    if (member := part.member(part, "__getitem__")) is None:
        raise Refusal("A part can be indexed only if it has a __getitem__ method.")
    function = member.type.function
    return function, function.get_call_type(cpu_target.typing_context, (part, index), {})


declare_operator(operator.getitem, PartType, lambda *kinds: _indexing(*kinds)[1].return_type)


@lower_builtin(operator.getitem, PartType, types.Any)
def index_part(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_function(*_indexing(*signature.args))(builder, args)
