"""Operators and ufuncs, applied cell by cell."""

from typing import Any

import numpy as np

from streams.compiler import arithmetic
from streams.compiler.arrays.expressions import BOOL, FLOAT, INT, KINDS, Array, Code, Index, Reader
from streams.compiler.arrays.selections import UNKNOWN_LENGTH, Selection
from streams.compiler.arrays.shapes import broadcast, common_shape
from streams.compiler.lanes import Refusal
from streams.compiler.operation import Form, calling, described, unchanged
from streams.compiler.operators import OPERATORS, converting, exactly
from streams.numerics import vector_math

# On a single number these call the C library, which would take an array one cell at a time.
_ALONG_VECTORS = {
    np.exp: arithmetic.quiet_exp,
    np.log: arithmetic.quiet_log,
    np.tanh: vector_math.tanh,
}


def arrays(*operands: Any) -> tuple[Array, ...]:
    """The operands, which must be numbers or arrays of the three usual types."""
    for each in operands:
        if isinstance(each, Selection):
            raise Refusal(UNKNOWN_LENGTH)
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
    if form and function in _ALONG_VECTORS and form.result == FLOAT:
        form = exactly(_ALONG_VECTORS[function], FLOAT).after(converting(kinds[0], FLOAT))
    if form is None or form.result not in KINDS:
        raise Refusal(f"np.{function.__name__} cannot take arrays of {described(kinds)}.")
    return mapped(form, *operands)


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


def rounded(a: Any, decimals: Any = None) -> Array:
    operands = arrays(a) if decimals is None else arrays(a, decimals)
    if a.dtype != FLOAT:
        raise Refusal("In a stage, only an array of floats can be rounded.")
    if decimals is None:
        return apply(np.rint, a)
    return mapped(calling(np.round, *(each.dtype for each in operands)), *operands)


def clip(a: Any, a_min: Any = None, a_max: Any = None) -> Array:
    raised = mapped(unchanged(a.dtype), a) if a_min is None else apply(np.maximum, a, a_min)
    return raised if a_max is None else apply(np.minimum, raised, a_max)
