"""NumPy's functions that make a new array."""

from itertools import accumulate
from typing import Any

import numpy as np

from streams.compiler.arrays.expressions import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Cells,
    Code,
    computed,
    constant,
)
from streams.compiler.arrays.shapes import (
    axis_of,
    broadcast,
    common_shape,
    diagonal,
    nonempty,
    ravel,
    shape_of,
    with_axis,
)
from streams.compiler.lanes import Refusal, word
from streams.compiler.notation.elementwise import apply, arrays, astype, promoted, where

_FIRST = constant(0)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    return _filled(nonempty(shape_of(shape)), fill_value, dtype)


def _filled(shape: tuple[int, ...], value: Any, dtype: Any) -> Array:
    if common_shape(shape, arrays(value)[0].shape) != shape:
        raise Refusal(f"An array of shape {value.shape} cannot fill the shape {shape}.")
    return astype(broadcast(value, shape), dtype or value.dtype)


def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Array:
    return _filled(nonempty(arrays(a)[0].shape), fill_value, dtype or a.dtype)


def all_of(number: int, shape: Any, dtype: Any = FLOAT) -> Array:
    return full(shape, constant(number), dtype)


def all_like(number: int, a: Any, dtype: Any = None) -> Array:
    return full_like(a, constant(number), dtype)


def arange(*bounds: Any, dtype: Any = INT) -> Array:
    return astype(counting(range(*shape_of(*bounds))), dtype)


def counting(numbers: range) -> Array:
    def fill(code: Code, cells: Cells) -> None:
        with code.loops((len(numbers),)) as index:
            cells.put(
                index, code.builder.add(word(numbers.start), code.offset(index, [numbers.step]))
            )

    return computed(INT, nonempty((len(numbers),)), fill)


def eye(n: Any, *, dtype: Any = FLOAT) -> Array:
    return astype(apply(np.equal, with_axis(arange(n), 1), arange(n)), dtype)


def diag(v: Any) -> Array:
    """A vector as a diagonal matrix, or the diagonal of a matrix."""
    if len(arrays(v)[0].shape) != 1:
        return diagonal(v)
    return where(eye(constant(v.size), dtype=BOOL), v, constant(False))


def array(items: Any, dtype: Any = None) -> Array:
    """`np.array` of an array, or of a tuple of numbers or of rows."""
    if isinstance(items, tuple):
        items = concatenate(tuple(map(_as_row, arrays(*map(as_array, items)))))
    nonempty(arrays(items)[0].shape)
    return astype(items, dtype or items.dtype)


def as_array(items: Any) -> Any:
    """A tuple as an array, and anything else as it is."""
    return array(items) if isinstance(items, tuple) else items


def vstack(pieces: Any) -> Array:
    rows = arrays(*map(as_array, _pieces(pieces)))
    return concatenate(tuple(row if len(row.shape) > 1 else _as_row(row) for row in rows))


def hstack(pieces: Any) -> Array:
    parts = [x if x.shape else _as_row(x) for x in arrays(*map(as_array, _pieces(pieces)))]
    return concatenate(tuple(parts), constant(int(len(parts[0].shape) > 1)))


def append(arr: Any, values: Any) -> Array:
    return hstack(tuple(ravel(x) if x.shape else x for x in arrays(*map(as_array, (arr, values)))))


def _pieces(pieces: Any) -> tuple[Any, ...]:
    if not isinstance(pieces, tuple) or not pieces:
        raise Refusal("This needs a tuple with at least one item.")
    return pieces


def _as_row(item: Array) -> Array:
    return with_axis(item, 0) if item.shape else broadcast(item, (1,))


def concatenate(pieces: Any, axis: Any = _FIRST) -> Array:
    pieces = arrays(*map(as_array, _pieces(pieces)))
    shapes = [nonempty(piece.shape) for piece in pieces]
    dtype, along = promoted(*pieces), axis_of(axis, len(shapes[0]))
    if len({(len(shape), shape[:along], shape[along + 1 :]) for shape in shapes}) > 1:
        raise Refusal(f"Arrays of shapes {shapes} cannot be joined.")
    *starts, length = accumulate((shape[along] for shape in shapes), initial=0)

    def fill(code: Code, cells: Cells) -> None:
        for start, piece in zip(starts, pieces, strict=True):
            reader = astype(piece, dtype).open(code)
            with code.loops(piece.shape) as index:
                moved = code.builder.add(index[along], word(start))
                cells.put([*index[:along], moved, *index[along + 1 :]], reader.at(index))

    return computed(dtype, (*shapes[0][:along], length, *shapes[0][along + 1 :]), fill)


def cumsum(a: Any) -> Array:
    if len(arrays(a)[0].shape) != 1:
        raise Refusal("In a stage, cumsum takes an array of one dimension.")
    terms = astype(a, INT if a.dtype == BOOL else a.dtype)

    def fill(code: Code, cells: Cells) -> None:
        builder, reader = code.builder, terms.open(code)
        add = builder.fadd if terms.dtype == FLOAT else builder.add
        total = code.variable(
            code.context.get_constant(terms.dtype, -0.0 if a.dtype == FLOAT else 0)
        )
        with code.loops(a.shape) as index:
            builder.store(add(builder.load(total), reader.at(index)), total)
            cells.put(index, builder.load(total))

    return computed(terms.dtype, a.shape, fill)
