"""Teaches numba how to index a table, and to iterate over it."""

import operator
from math import prod
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
)

from streams.compiler.internals import RefType, cgutils, iternext_impl
from streams.compiler.lanes import (
    KNOWN_SHAPE,
    Refusal,
    RowsType,
    TableType,
    cell_address,
    declare_operator,
    from_cell,
    header,
    to_cell,
    word,
)
from streams.table import SMALL_TABLE

_WHOLE = types.Integer | types.Boolean | types.IntEnumMember


@lower_getattr_generic(TableType)
def read_table_attribute(context: Any, builder: Any, table: Any, value: Any, name: str) -> Any:
    if name in ("shape", KNOWN_SHAPE):
        kind = context.typing_context.resolve_getattr(table, name)
        return context.make_tuple(builder, kind, [*map(word, table.shape)])
    return word(prod(table.shape) if name == "size" else len(table.shape))


def is_plain_index(index: Any) -> bool:
    """Whether the index holds only integers, and no slice or array."""
    indices = index if isinstance(index, types.BaseTuple) and not is_list(index) else [index]
    return all(isinstance(each, _WHOLE | types.Float) for each in indices)


def is_list(kind: Any) -> bool:
    """Whether it is a tuple that stands for a list of integers."""
    return hasattr(getattr(kind, "instance_class", None), "is_list")


def indexed(table: Any, index: Any) -> Any:
    """The type of `table[index]`."""
    indices = list(index) if isinstance(index, types.BaseTuple) else [index]
    if len(indices) > len(table.shape) or any(isinstance(i, types.Float) for i in indices):
        raise Refusal(f"A table of shape {table.shape} takes integer indices, not {index}.")
    return table.reshaped(table.shape[len(indices) :], table.strides[len(indices) :])


declare_operator(len, TableType, lambda table: types.literal(table.shape[0]))
declare_operator(operator.setitem, TableType, lambda table, index, value: types.none)
lower_builtin(len, TableType)(lambda context, builder, sig, args: word(sig.args[0].shape[0]))


def flag(builder: Any, part: Any, name: str, condition: Any) -> None:
    seen = header(builder, part, name, condition.type)
    builder.store(builder.or_(builder.load(seen), condition), seen)


def _narrow(context: Any, builder: Any, table: Any, value: Any, kind: Any, index: Any) -> Any:
    """Finds where `table[index]` lies. A bad index fails the run, and is moved into the table."""
    base, part, first = cgutils.unpack_tuple(builder, value, 3)
    several = isinstance(kind, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, index) if several else [index]
    for axis, (each, each_kind) in enumerate(
        zip(indices, kind if several else [kind], strict=True)
    ):
        each = context.cast(builder, each, each_kind, types.int64)
        each = within(builder, table, part, each, table.shape[axis], context)
        first = builder.add(first, builder.mul(each, word(table.strides[axis])))
    return base, part, first


def within(
    builder: Any, table: Any, part: Any, index: Any, length: int, context: Any = None
) -> Any:
    """The index, moved into the range from 0 to `length` - 1. One that lay outside fails the run.

    Given a `context`, the code may also return from the step at once.
    """
    if table.traits["local"]:  # as in NumPy, a negative index counts from the end
        is_negative = builder.icmp_signed("<", index, word(0))
        index = builder.select(is_negative, builder.add(index, word(length)), index)
    outside = builder.icmp_unsigned(">=", index, word(length))
    if context and table.traits["writable"] and table.cells > SMALL_TABLE:
        # Runs take turns here, so a branch is quicker than a select.
        with cgutils.if_unlikely(builder, outside):
            flag(builder, part, "outside", cgutils.true_bit)
            context.call_conv.return_user_exc(builder, IndexError)
    else:
        flag(builder, part, "outside", outside)
    if table.cells > SMALL_TABLE:  # a minimum needs no flag, which can then stay in a vector
        return least(builder, index, word(length - 1))
    return word(0) if length == 1 else builder.select(outside, word(0), index)


def least(builder: Any, first: Any, second: Any) -> Any:
    """The smaller of two unsigned integers."""
    kind = ir.FunctionType(word, [word, word])
    least = cgutils.get_or_insert_function(builder.module, kind, "llvm.umin.i64")
    return builder.call(least, [first, second])


def candidates(context: Any, builder: Any, table: Any, base: Any, part: Any, cell: Any) -> Any:
    """The addresses at which the cell may lie, each with a flag that is true for the right one.

    A small table lists all its cells. Runs can then share instructions that choose among them,
    although each run wants a different cell.
    """
    strided = table.traits["strided"]
    stride = builder.load(header(builder, part, "width", word)) if strided else word(1)
    if not table.traits["selected"]:
        offset = builder.mul(cell, stride)
        return [(cell_address(context, builder, base, table.dtype, offset), cgutils.true_bit)]
    return [
        (
            cell_address(context, builder, base, table.dtype, builder.mul(word(each), stride)),
            builder.icmp_signed("==", cell, word(each)),
        )
        for each in range(table.cells)
    ]


@lower_builtin(operator.getitem, TableType, types.Any)
def read_cell(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table, kind = signature.args
    base, part, cell = _narrow(context, builder, table, args[0], kind, args[1])
    if isinstance(signature.return_type, TableType):
        return cgutils.make_anonymous_struct(builder, [base, part, cell])
    value = load_cell(builder, candidates(context, builder, table, base, part, cell))
    return from_cell(builder, table.dtype, value)


def load_cell(builder: Any, addresses: Any) -> Any:
    (address, _), *others = addresses
    value = builder.load(address)
    for address, hit in others:
        value = builder.select(hit, builder.load(address), value)
    return value


@lower_builtin(operator.setitem, TableType, types.Any, types.Any)
def write_cell(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table, kind, given = signature.args
    base, part, cell = _narrow(context, builder, table, args[0], kind, args[1])
    value = to_cell(context, builder, args[2], given, table.dtype, table.traits["kind"])
    if table.traits["refuses_infinity"]:
        # x - x is 0, unless x is NaN or infinite. Its bits cost less than a comparison would.
        flag(builder, part, "diverged", builder.bitcast(builder.fsub(value, value), word))
    elif table.traits["refuses_nan"]:
        is_nan = builder.fcmp_unordered("uno", value, value)
        flag(builder, part, "diverged", builder.zext(is_nan, word))
    for address, hit in candidates(context, builder, table, base, part, cell):
        builder.store(builder.select(hit, value, builder.load(address)), address)
    return context.get_dummy_value()


@lower_builtin("getiter", TableType)
def iterate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = cgutils.alloca_once_value(builder, word(0))
    return cgutils.make_anonymous_struct(builder, [args[0], index])


@lower_builtin("iternext", RowsType)
@iternext_impl(RefType.UNTRACKED)
def next_row(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    rows = signature.args[0]
    table, counter = cgutils.unpack_tuple(builder, args[0], 2)
    index = builder.load(counter)
    more = builder.icmp_signed("<", index, word(rows.table.shape[0]))
    result.set_valid(more)
    with builder.if_then(more):
        access = rows.yield_type(rows.table, types.int64)
        result.yield_(read_cell(context, builder, access, (table, index)))
        builder.store(builder.add(index, word(1)), counter)
