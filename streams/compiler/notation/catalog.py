"""Lists the operators, functions and methods that array notation has, and teaches them to numba."""

import operator
from functools import partial, wraps
from math import prod
from typing import Any

import numpy as np
from numba import types
from numba.extending import infer_getattr

from streams.compiler.arrays import shapes
from streams.compiler.arrays.calls import ArrayMethod, result_type
from streams.compiler.arrays.expressions import Array, Code, Reader
from streams.compiler.arrays.indexing import get_item
from streams.compiler.arrays.selections import UNKNOWN_LENGTH, Selection, SelectionType
from streams.compiler.arrays.writing import assigned
from streams.compiler.internals import AttributeTemplate
from streams.compiler.lanes import KNOWN_SHAPE, Refusal, TableType, declare_operator
from streams.compiler.notation import elementwise, lengths, making, recipes, reductions, selected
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


def _for_arrays(function: Any, on_selections: Any = None) -> Any:
    """The function, which refuses a selection unless there is a way `on_selections`."""

    @wraps(function)
    def checked(*operands: Any, **keywords: Any) -> Any:
        if not any(isinstance(each, Selection) for each in (*operands, *keywords.values())):
            return function(*operands, **keywords)
        if on_selections is None or keywords:
            raise Refusal(UNKNOWN_LENGTH)
        return on_selections(*operands)

    return checked


def _with_lists(function: Any) -> Any:
    """The function, which like NumPy's takes a list or a tuple for an array."""

    @wraps(function)
    def converting(*operands: Any, **keywords: Any) -> Any:
        return function(*map(making.as_array, operands), **keywords)

    return converting


def _cell_by_cell(function: Any) -> Any:
    return _with_lists(_for_arrays(function, partial(selected.cell_by_cell, function)))


_SHARED: dict[str, Any] = {
    name: _for_arrays(reduce, partial(selected.reduced, name))
    for name, reduce in reductions.REDUCTIONS.items()
} | {
    "dot": _with_lists(_for_arrays(reductions.dot, selected.matmul)),
    "copy": _cell_by_cell(shapes.copy),
    "clip": _cell_by_cell(elementwise.clip),
    "round": _cell_by_cell(elementwise.rounded),
    "ravel": _for_arrays(shapes.ravel),
    "reshape": _for_arrays(shapes.reshape),
    "transpose": _for_arrays(shapes.transposed),
    "diagonal": _for_arrays(shapes.diagonal),
    "trace": _for_arrays(lambda a: reductions.total(shapes.diagonal(a), None)),
    "cumsum": _for_arrays(making.cumsum),
}
_METHODS: dict[str, Any] = _SHARED | {
    "fill": _for_arrays(_fill),
    "astype": _cell_by_cell(elementwise.astype),
    "flatten": _for_arrays(lambda a: shapes.ravel(shapes.copy(a))),
}
_FUNCTIONS: dict[Any, Any] = {getattr(np, name): function for name, function in _SHARED.items()} | {
    np.amax: _SHARED["max"],
    np.amin: _SHARED["min"],
    np.linalg.norm: reductions.norm,
    np.count_nonzero: reductions.count_nonzero,
    np.digitize: _with_lists(reductions.digitize),
    np.inner: _with_lists(lambda a, b: reductions.dot(a, shapes.transposed(b) if b.shape else b)),
    np.flatnonzero: selected.flatnonzero,
    np.where: _cell_by_cell(elementwise.where),
    np.fill_diagonal: _for_arrays(lambda a, val: _fill(shapes.diagonal(a), val)),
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
    np.identity: making.eye,
    np.array: making.array,
    np.concatenate: making.concatenate,
    np.diag: _with_lists(making.diag),
    np.stack: lambda arrays: making.array(arrays),
    np.vstack: making.vstack,
    np.hstack: making.hstack,
    np.append: making.append,
    np.outer: _with_lists(reductions.outer),
    np.asarray: lambda a: making.as_array(a),
}
_IN_PLACE = "add sub mul truediv floordiv mod pow lshift rshift and or xor matmul"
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


@infer_getattr
class SelectionAttributes(AttributeTemplate):
    key = SelectionType

    def generic_resolve(self, selection: SelectionType, name: str) -> Any:
        if name == "size":
            return types.int64
        if name not in _METHODS:
            raise Refusal(UNKNOWN_LENGTH)
        return ArrayMethod(selection, name, _METHODS[name])


def _item(table: Any, index: Any) -> Any:
    if isinstance(table, TableType) and is_plain_index(index):
        return indexed(table, index)
    return result_type("[]", get_item, (table, index), {})


declare_operator(operator.getitem, TableType, _item)
declare_operator(operator.getitem, SelectionType, _item)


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
            _extended(operation, _cell_by_cell(partial(elementwise.apply, ufunc)))
    product = _extended(
        Operation("@", partial(calling, operator.matmul)), _with_lists(selected.matmul)
    )
    made |= {operator.matmul: product, np.matmul: product}
    for name in _IN_PLACE.split():
        plain = made[getattr(operator, f"__{name}__")]
        changing = Operation(plain.label, plain.choose, plain.gives, plain.ambiguities)
        changing.in_place, keeps_nan = True, name in ("add", "sub", "mul", "truediv")
        function = partial(selected.in_place, plain.on_arrays, keeps_nan)
        made[getattr(operator, f"i{name}")] = _extended(changing, function)
    for original, function in (_FUNCTIONS | _MAKERS).items():
        fresh = Operation(f"np.{original.__name__}", partial(calling, original), "numpy")
        made[original] = _extended(numbers.get(original, fresh), function, original in _MAKERS)
    made[np.fill_diagonal].in_place = True
    lengths.keeping_values(made)
    return made | recipes.RECIPES
