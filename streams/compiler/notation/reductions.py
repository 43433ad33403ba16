"""Sums, extremes and products of arrays, under NumPy's names."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np

from streams.compiler.arrays.expressions import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Code,
    Reader,
    constant,
    kept,
    view,
)
from streams.compiler.arrays.folds import Fold, folded
from streams.compiler.arrays.indexing import select
from streams.compiler.arrays.products import by_blocks, suits_blocks
from streams.compiler.arrays.shapes import axis_of, ravel, restrided, transposed, whole, with_axis
from streams.compiler.lanes import Refusal
from streams.compiler.notation.elementwise import apply, arrays, astype, promoted, where

Reduction = Callable[[Array, int | None], Array]


def _extreme(symbol: str, a: Array, axis: int | None) -> Array:
    """As in NumPy, a NaN wins. A table in which a NaN fails the run needs no test for it."""

    def combine(builder: Any, best: Any, other: Any) -> Any:
        if a.dtype != FLOAT:
            compare = builder.icmp_signed if a.dtype == INT else builder.icmp_unsigned
            return builder.select(compare(symbol, other, best), other, best)
        best = builder.select(builder.fcmp_ordered(symbol, other, best), other, best)
        if a.type.traits["is_number"]:
            return best
        return builder.select(builder.fcmp_unordered("uno", other, other), other, best)

    return folded(Fold(combine, -inf if symbol == ">" else inf), a, axis)


def _arithmetic(name: str, neutral: float, a: Array, axis: int | None) -> Array:
    instruction = f"f{name}" if a.dtype == FLOAT else name
    fold = Fold(lambda builder, x, y: getattr(builder, instruction)(x, y), neutral)
    return folded(fold, astype(a, INT) if a.dtype == BOOL else a, axis)


largest, smallest = partial(_extreme, ">"), partial(_extreme, "<")
total, product = partial(_arithmetic, "add", -0.0), partial(_arithmetic, "mul", 1.0)


def _mean(a: Array, axis: int | None) -> Array:
    count = a.size if axis is None else a.shape[axis]
    return apply(np.divide, total(astype(a, FLOAT), axis), constant(count))


def once(array: Array, use: Callable[[Array], Array]) -> Array:
    """`use(array)`, for a function that reads the array several times. It is computed once."""
    source = kept(array)

    def opened(code: Code) -> Reader:
        cells = source.open(code)
        return use(view(source.type, lambda _: (cells.base, cells.part, cells.first))).open(code)

    result = use(source)
    return Array(result.dtype, result.shape, opened)


def _restored(result: Array, a: Array, axis: int | None) -> Array:
    """The result of a reduction, in a shape that broadcasts against the array."""
    return with_axis(result, axis) if axis is not None and result.shape else result


def _variance(a: Array, axis: int | None) -> Array:
    def of(x: Array) -> Array:
        return _mean(
            apply(np.square, apply(np.subtract, x, _restored(_mean(x, axis), x, axis))), axis
        )

    return once(a, of)


def _position(extreme: Reduction, a: Array, axis: int | None) -> Array:
    """The first place that holds the extreme value, which may be NaN."""

    def of(x: Array) -> Array:
        along = axis or 0
        is_hit = apply(np.equal, x, _restored(extreme(x, along), x, along))
        if x.dtype == FLOAT:
            is_hit = apply(np.bitwise_or, is_hit, apply(np.isnan, x))

        def places(code: Code) -> Reader:  # it lists x, so that every axis gets its own index
            return Reader(lambda index: index[along], [(x.open(code), False)])

        last = constant(x.shape[along] - 1)
        return smallest(where(is_hit, Array(INT, x.shape, places), last), along)

    return once(ravel(a) if axis is None and len(a.shape) > 1 else a, of)


def _with_keywords(reduce: Reduction) -> Callable[..., Array]:
    def reduction(a: Any, axis: Any = None, *, keepdims: Any = None) -> Array:
        if not isinstance(a, Array) or not a.shape:
            raise Refusal("This needs an array. Make one with np.array((x, y)).")
        along = None if axis is None else axis_of(axis, len(a.shape))
        result = reduce(a, along)
        if keepdims is None or not whole(keepdims, "keepdims"):
            return result
        if not result.shape:
            return Array(result.dtype, (1,) * len(a.shape), result.open)
        return restrided(result, tuple(1 if at == along else n for at, n in enumerate(a.shape)))

    return reduction


_REDUCTIONS: dict[str, Reduction] = {
    "sum": total,
    "prod": product,
    "max": largest,
    "min": smallest,
    "mean": _mean,
    "var": _variance,
    "std": lambda a, axis: apply(np.sqrt, _variance(a, axis)),
    "any": lambda a, axis: largest(astype(a, BOOL), axis),
    "all": lambda a, axis: smallest(astype(a, BOOL), axis),
    "argmax": partial(_position, largest),
    "argmin": partial(_position, smallest),
}
REDUCTIONS = {name: _with_keywords(reduce) for name, reduce in _REDUCTIONS.items()}
"""Each of these is both a method of arrays and a function of NumPy's."""
count_nonzero = _with_keywords(lambda a, axis: total(astype(a, BOOL), axis))
_length = _with_keywords(
    lambda a, axis: apply(np.sqrt, total(apply(np.square, astype(a, FLOAT)), axis))
)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = None) -> Array:
    if ord is None:
        return _length(x, axis, keepdims=keepdims)
    if getattr(ord, "constant", None) not in (1, 2) or (axis is None and len(x.shape) > 1):
        raise Refusal("In a stage, `ord` is 1 or 2, for vectors. For infinity, use abs(x).max().")
    reduce = _length if ord.constant == 2 else REDUCTIONS["sum"]
    return reduce(apply(np.absolute, astype(x, FLOAT)), axis, keepdims=keepdims)


def digitize(x: Any, bins: Any) -> Array:
    """How many of the edges each number has passed. The edges may rise or fall."""
    if len(arrays(bins, x)[0].shape) != 1:
        raise Refusal("np.digitize takes the edges of its bins as a vector.")
    rises = apply(np.less_equal, select(bins, slice(1)), select(bins, slice(-1, None)))
    is_below = apply(np.less, with_axis(x, len(x.shape)) if x.shape else x, bins)
    return count_nonzero(apply(np.not_equal, is_below, rises), constant(-1))


def matmul(a: Any, b: Any) -> Array:
    arrays(a, b)
    if not {len(a.shape), len(b.shape)} <= {1, 2} or a.shape[-1] != b.shape[0]:
        raise Refusal(f"`@` cannot multiply arrays of shapes {a.shape} and {b.shape}.")
    # A transposed matrix is read in the order in which it lies.
    if len(b.shape) == 1 and _is_transposed(a):
        return matmul(b, transposed(a))
    if len(a.shape) == 1 and _is_transposed(b):
        return matmul(transposed(b), a)
    if len(a.shape) == len(b.shape) == 2 and promoted(a, b) == FLOAT and suits_blocks(a, b):
        return by_blocks(*(x if x.dtype == FLOAT else astype(x, FLOAT) for x in (a, b)))
    products = apply(np.multiply, with_axis(a, len(a.shape)) if len(b.shape) == 2 else a, b)
    return (largest if promoted(a, b) == BOOL else total)(products, len(a.shape) - 1)


def _is_transposed(a: Array) -> bool:
    return len(a.shape) == 2 and abs(a.type.strides[0]) < abs(a.type.strides[1])


def dot(a: Any, b: Any) -> Array:
    return matmul(a, b) if all(x.shape for x in arrays(a, b)) else apply(np.multiply, a, b)


def outer(a: Any, b: Any) -> Array:
    if not all(x.shape for x in arrays(a, b)):
        raise Refusal("np.outer takes two arrays. Multiply by a number with `*`.")
    return apply(np.multiply, with_axis(ravel(a), 1), ravel(b))
