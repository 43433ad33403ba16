"""Changes of shape: broadcasting, transposing and reshaping."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from streams.compiler.arrays.expressions import Array, Code, Index, Reader, Shape, kept, view
from streams.compiler.lanes import Refusal, word


def whole(value: Any, what: str) -> int:
    """The value of an integer that has to be known when the stage is compiled."""
    if getattr(value, "constant", None) is None:
        raise Refusal(
            f"{what} must be an integer that is known when the stage is compiled, such as 3, a "
            "size(), an option(), or len() of a table."
        )
    return value.constant


def shape_of(*given: Any) -> Shape:
    """A shape that is given as one tuple, or as integers."""
    lengths = given[0] if len(given) == 1 and isinstance(given[0], tuple) else given
    return tuple(whole(each, "An array's length") for each in lengths)


def nonempty(shape: Shape) -> Shape:
    if not shape or min(shape) < 1:
        raise Refusal(f"An array in a stage needs at least one axis and one cell, unlike {shape}.")
    return shape


def axis_of(axis: Any, dimensions: int) -> int:
    number = whole(axis, "An axis")
    if not -dimensions <= number < dimensions:
        raise Refusal(f"An array of {dimensions} dimensions has no axis {number}.")
    return number % dimensions


def common_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise Refusal(f"Arrays of shapes {listed} cannot be broadcast together.") from None


def broadcast(array: Array, shape: Shape) -> Array:
    """The array, repeated to fill the shape. What is repeated is computed only once."""
    if array.shape == shape or not array.shape:
        return replace(array, shape=shape)
    source = kept(array)

    def inner(index: Index) -> Index:
        last = zip(index[-len(array.shape) :], array.shape, strict=True)
        return [each if length > 1 else word(0) for each, length in last]

    def opened(code: Code) -> Reader:
        return source.open(code).rearranged(inner)

    return Array(array.dtype, shape, opened)


def restrided(array: Array, shape: Shape, strides: Shape | None = None) -> Array:
    """Another view that begins at the same cell."""
    source = kept(array)

    def locate(code: Code) -> Any:
        cells = source.open(code)
        return cells.base, cells.part, cells.first

    return view(source.type.reshaped(shape, strides), locate)


def transposed(a: Array) -> Array:
    return restrided(a, a.shape[::-1], a.type.strides[::-1])


def diagonal(a: Array) -> Array:
    if len(a.shape) != 2:
        raise Refusal(f"Only a matrix has a diagonal, unlike an array of shape {a.shape}.")
    return restrided(a, (min(a.shape),), (sum(a.type.strides),))


def with_axis(array: Array, axis: int) -> Array:
    """A view with a new axis of length 1."""
    shape, strides = list(array.shape), list(array.type.strides)
    shape.insert(axis, 1)
    strides.insert(axis, 0)
    return restrided(array, tuple(shape), tuple(strides))


def copy(a: Array) -> Array:
    def opened(code: Code) -> Reader:
        reader = a.open(code)
        return Reader(reader.at, reader.reads)

    return Array(a.dtype, a.shape, opened)


def ravel(a: Array) -> Array:
    """As in NumPy, this is a view if the cells lie in a row, and a copy if they do not."""
    return restrided(a if a.type.is_contiguous else copy(a), (a.size,))


def flat(a: Array) -> Array:
    if len(a.shape) > 1 and not a.type.is_contiguous:
        raise Refusal("The cells of this view do not lie in a row. Use its .flatten().")
    return a if len(a.shape) == 1 else ravel(a)


def reshape(a: Array, *lengths: Any) -> Array:
    wanted = shape_of(*lengths)
    known = prod(length for length in wanted if length != -1)
    shape = nonempty(tuple(a.size // max(known, 1) if n == -1 else n for n in wanted))
    if prod(shape) != a.size or wanted.count(-1) > 1:
        raise Refusal(f"An array of shape {a.shape} cannot take the shape {wanted}.")
    if not a.type.is_contiguous:
        raise Refusal("The cells of this view do not lie in a row. Reshape its .copy().")
    return restrided(a, shape)
