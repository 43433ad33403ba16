"""Operators and ufuncs, applied cell by cell."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streams.compiler.arrays.expressions import BOOL, FLOAT, INT, KINDS, Array, Code, Index, Reader
from streams.compiler.arrays.shapes import broadcast, common_shape
from streams.compiler.arrays.writing import assigned
from streams.compiler.lanes import Refusal
from streams.compiler.operation import Form, calling, described, unchanged
from streams.compiler.operators import OPERATORS, converting


def arrays(*operands: Any) -> tuple[Array, ...]:
    """The operands, which must be numbers or arrays of the three usual types."""
    for each in operands:
        if not isinstance(each, Array):
            raise Refusal("This needs arrays or numbers. Make an array with np.array((x, y)).")
        if each.dtype not in KINDS:
            raise Refusal(f"Array notation cannot use {each.dtype}. Use int() or float() first.")
    return operands


def mapped(form: Form, *operands: Array) -> Array:
    """Applies the code for one cell to all cells of the operands, after broadcasting."""
    shape, kinds = common_shape(*(x.shape for x in operands)), [x.dtype for x in operands]
    sources = [broadcast(operand, shape) for operand in operands]

    def opened(code: Code) -> Reader:
        readers = [source.open(code) for source in sources]

        def at(index: Index) -> Any:
            return form(code.context, code.builder, [each.at(index) for each in readers], kinds)

        return Reader(at, [read for reader in readers for read in reader.reads])

    return Array(form.result, shape, opened)


def apply(function: np.ufunc, *operands: Any) -> Array:
    if len(operands) != function.nin:
        raise Refusal(f"In a stage, np.{function.__name__} takes no `out`. Assign its result.")
    kinds = [each.dtype for each in arrays(*operands)]
    if function is np.power and operands[1].constant == 2 and kinds[0] != BOOL:
        return apply(np.square, operands[0])
    form = OPERATORS[function].choose(*kinds)
    if form is None or form.result not in KINDS:
        raise Refusal(f"np.{function.__name__} cannot take arrays of {described(kinds)}.")
    return mapped(form, *operands)


def in_place(function: Callable[..., Array], keeps_nan: bool, target: Any, other: Any) -> Array:
    """An operator such as `+=`. It changes an array, but only replaces a number."""
    result = function(target, other)
    if not target.shape:
        return result
    written = assigned(target, result, target.type, keeps_nan)
    # Nothing else can see a new array, such as `w[active]`, so it need not be written.
    return written if target.table else astype(result, target.dtype)


def promoted(*operands: Array) -> Any:
    """The type that can hold the cells of all the operands."""
    return max((each.dtype for each in arrays(*operands)), key=[BOOL, INT, FLOAT].index)


def astype(a: Array, dtype: Any) -> Array:
    if dtype not in KINDS:
        raise Refusal("A local array holds float, int or bool.")
    return mapped(calling(bool, a.dtype) if dtype == BOOL else converting(a.dtype, dtype), a)


def where(condition: Any, x: Any, y: Any) -> Array:
    dtype = promoted(x, y)
    choice = Form((BOOL, dtype, dtype), dtype, lambda _, builder, values: builder.select(*values))
    return mapped(choice, astype(arrays(condition)[0], BOOL), x, y)


def clip(a: Any, a_min: Any, a_max: Any) -> Array:
    raised = mapped(unchanged(a.dtype), a) if a_min is None else apply(np.maximum, a, a_min)
    return raised if a_max is None else apply(np.minimum, raised, a_max)
