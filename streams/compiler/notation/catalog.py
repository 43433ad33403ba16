"""Lists the operators, functions and methods that array notation has, and teaches them to numba."""

import operator
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numba import types
from numba.extending import infer_getattr

from streams.compiler.arrays import shapes
from streams.compiler.arrays.calls import ArrayMethod, result_type
from streams.compiler.arrays.expressions import Array, Code, Reader
from streams.compiler.arrays.indexing import select
from streams.compiler.arrays.writing import assigned
from streams.compiler.internals import AttributeTemplate
from streams.compiler.lanes import KNOWN_SHAPE, Refusal, TableType, declare_operator
from streams.compiler.notation import elementwise, lengths, making, reductions
from streams.compiler.operation import Form, Operation, calling
from streams.compiler.operators import COUNTERPARTS, OPERATORS
from streams.compiler.tables import indexed, is_plain_index


def _fill(a: Array, value: Any) -> Array:
    if getattr(value, "shape", None) != ():
        raise Refusal("fill() takes a number. Assign an array with x[:] = values.")
    filled = assigned(a, value, a.type, keeps_nan=False)

    def opened(code: Code) -> Reader:
        filled.open(code)
        return Reader(lambda index: code.context.get_dummy_value())

    return Array(types.none, (), opened)


_SHARED: dict[str, Any] = reductions.REDUCTIONS | {
    "dot": reductions.dot,
    "copy": shapes.copy,
    "ravel": shapes.ravel,
    "reshape": shapes.reshape,
    "transpose": shapes.transposed,
    "clip": elementwise.clip,
    "cumsum": making.cumsum,
}
_METHODS: dict[str, Any] = _SHARED | {
    "fill": _fill,
    "astype": elementwise.astype,
    "flatten": lambda a: shapes.ravel(shapes.copy(a)),
}
_FUNCTIONS: dict[Any, Any] = {getattr(np, name): function for name, function in _SHARED.items()} | {
    np.outer: reductions.outer,
    np.linalg.norm: reductions.norm,
    np.count_nonzero: reductions.count_nonzero,
    np.where: elementwise.where,
    np.concatenate: making.concatenate,
    np.full_like: making.full_like,
    np.zeros_like: partial(making.all_like, 0),
    np.empty_like: partial(making.all_like, 0),
    np.ones_like: partial(making.all_like, 1),
}
_MAKERS: dict[Any, Any] = {
    np.zeros: partial(making.all_of, 0),
    np.empty: partial(making.all_of, 0),
    np.ones: partial(making.all_of, 1),
    np.full: making.full,
    np.arange: making.arange,
    np.eye: making.eye,
    np.array: making.array,
}
TableType.properties = {"T": shapes.transposed, "flat": shapes.flat}


@infer_getattr
class TableAttributes(AttributeTemplate):
    key = TableType

    def generic_resolve(self, table: TableType, name: str) -> Any:
        if name == "shape":
            return types.UniTuple(types.int64, len(table.shape))
        if name == KNOWN_SHAPE:
            return types.Tuple([types.literal(length) for length in table.shape])
        if name in ("size", "ndim"):
            return types.literal(prod(table.shape) if name == "size" else len(table.shape))
        if name in table.properties:
            return result_type(name, table.properties[name], [table], {})
        if name not in _METHODS:
            raise Refusal(f"In a stage, an array has no `{name}`. It has {', '.join(_METHODS)}.")
        return ArrayMethod(table, name, _METHODS[name])


def _item(table: TableType, index: Any) -> Any:
    if is_plain_index(index):
        return indexed(table, index)
    return result_type("[]", select, (table, index), {})


declare_operator(operator.getitem, TableType, _item)


def _slice(*kinds: Any) -> Form:
    """A slice whose ends are known keeps them in its type."""
    if not all(isinstance(kind, types.IntegerLiteral | types.NoneType) for kind in kinds):
        return calling(slice, *map(types.unliteral, kinds))
    ends = slice(*(getattr(kind, "literal_value", None) for kind in kinds))
    if ends.step == 0:
        raise Refusal("The step of a slice cannot be 0.")
    kind = types.SliceLiteral(ends)
    return Form(kinds, kind, lambda c, builder, _: c.get_constant_generic(builder, kind, ends))


def _extended(operation: Operation, function: Any, always: bool = False) -> Operation:
    operation.on_arrays, operation.makes_arrays = function, always
    operation.array_type = partial(result_type, operation.label, function)
    return operation


def with_arrays(numbers: dict[Any, Any]) -> dict[Any, Any]:
    """The substitutes for Python's and NumPy's functions, extended from numbers to arrays."""
    made = numbers | {slice: Operation("slice", _slice)}
    for original, operation in OPERATORS.items():
        ufunc = COUNTERPARTS.get(original, original)
        if isinstance(ufunc, np.ufunc):
            _extended(operation, partial(elementwise.apply, ufunc))
    product = _extended(Operation("@", partial(calling, operator.matmul)), reductions.matmul)
    made |= {operator.matmul: product, np.matmul: product}
    for name in [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "lshift",
        "rshift",
        "and",
        "or",
        "xor",
        "matmul",
    ]:
        plain = made[getattr(operator, f"__{name}__")]
        changing = Operation(plain.label, plain.choose, plain.gives, plain.ambiguities)
        changing.in_place, keeps_nan = True, name in ("add", "sub", "mul", "truediv")
        function = partial(elementwise.in_place, plain.on_arrays, keeps_nan)
        made[getattr(operator, f"i{name}")] = _extended(changing, function)
    for original, function in (_FUNCTIONS | _MAKERS).items():
        fresh = Operation(f"np.{original.__name__}", partial(calling, original), "numpy")
        made[original] = _extended(numbers.get(original, fresh), function, original in _MAKERS)
    lengths.keeping_values(made)
    return made
