"""Extends arithmetic, reductions and assignment to vectors such as `x[x > 0]` and `x[:n]`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from streams.compiler.arrays.expressions import BOOL, FLOAT, Array, Code, Reader, constant
from streams.compiler.arrays.selections import (
    UNKNOWN_LENGTH,
    Selection,
    Stretch,
    flagged,
    length_of,
    number,
)
from streams.compiler.arrays.shapes import ravel
from streams.compiler.arrays.writing import assigned, assigned_stretch
from streams.compiler.lanes import Refusal, note, word
from streams.compiler.notation import making, reductions
from streams.compiler.notation.elementwise import apply, arrays, astype, where

_NEUTRAL = {"sum": False, "prod": True, "any": False, "all": True}


def cell_by_cell(function: Callable[..., Array], *operands: Any) -> Any:
    """Applies a function of arrays. Beside an ordinary array, a selection must have its length."""
    selections = [each for each in operands if isinstance(each, Selection)]
    if not selections:
        return function(*operands)
    if shapes := [each.shape for each in operands if getattr(each, "shape", ())]:
        length = max(shape[-1] for shape in shapes)
        return function(*(x.of_length(length) if x in selections else x for x in operands))
    samples = [Array(x.whole.dtype, (), x.open) if x in selections else x for x in operands]
    dtype, room = function(*samples).dtype, min(each.whole.shape for each in selections)

    def opened(code: Code) -> Stretch:
        stretches = {each: each.open(code) for each in selections}
        smallest = stretches[next(each for each in selections if each.whole.shape == room)]
        for stretch in stretches.values():
            stretch.require(smallest.length)
        cells, given = code.local(dtype, room), [_evaluated(code, x) for x in operands]
        with smallest.indices() as index:
            numbers = [stretches[x].at(index) if x in selections else x for x in given]
            cells.put([index], function(*numbers).open(code).at(()))
        return Stretch(cells, word(0), smallest.length)

    return Selection(Array(dtype, room, opened).type, opened)


def _evaluated(code: Code, operand: Any) -> Any:
    """A number is worked out once, before the loop that uses it."""
    if not isinstance(operand, Array):
        return operand
    return replace(number(operand.dtype, operand.open(code).at(())), constant=operand.constant)


def _once(selection: Selection, use: Callable[[Selection], Array]) -> Array:
    """`use(selection)`, for a function that reads the selection several times."""

    def opened(code: Code) -> Reader:
        stretch = selection.open(code)
        return use(replace(selection, open=lambda _: stretch)).open(code)

    return Array(use(selection).dtype, (), opened)


def reduced(name: str, selection: Selection, *axes: Any) -> Array:
    """One of NumPy's reductions, such as "sum"."""
    if axes:
        raise Refusal(UNKNOWN_LENGTH)
    return _once(selection, lambda known: _reduced(name, known))


def _reduced(name: str, selection: Selection) -> Array:
    if name == "std":
        return apply(np.sqrt, reduced("var", selection))
    if name == "var":
        distances = cell_by_cell(partial(apply, np.subtract), selection, reduced("mean", selection))
        return reduced("mean", cell_by_cell(partial(apply, np.square), distances))
    if name == "mean":
        total = reduced("sum", cell_by_cell(lambda x: astype(x, FLOAT), selection))
        return apply(np.divide, total, length_of(selection))
    whole = selection.whole

    def opened(code: Code) -> Reader:
        stretch, builder = selection.open(code), code.builder
        if name not in _NEUTRAL:  # NumPy raises if there is no cell to choose
            note(builder, "undefined", builder.icmp_signed("==", stretch.length, word(0)))

        def at(index: Any) -> Any:
            """Past the end, the first cell is repeated, which changes no extreme."""
            is_within = builder.icmp_signed("<", index[0], stretch.length)
            return stretch.at(builder.select(is_within, index[0], word(0))).open(code).at(())

        return Reader(at)

    cells = Array(whole.dtype, whole.shape, opened)
    if name in _NEUTRAL:
        is_within = apply(np.less, making.counting(range(*whole.shape)), length_of(selection))
        cells = where(is_within, cells, constant(_NEUTRAL[name]))
    return reductions.REDUCTIONS[name](cells)


def matmul(a: Any, b: Any) -> Array:
    if isinstance(a, Selection) and isinstance(b, Selection):
        return reduced("sum", cell_by_cell(partial(apply, np.multiply), a, b))
    if isinstance(a, Selection) and isinstance(b, Array) and b.shape:
        a = a.of_length(b.shape[0])
    if isinstance(b, Selection) and isinstance(a, Array) and a.shape:
        b = b.of_length(a.shape[-1])
    return reductions.matmul(a, b)


def in_place(function: Callable[..., Array], keeps_nan: bool, target: Any, other: Any) -> Any:
    """An operator such as `+=`. It changes an array, but only replaces a number."""
    result = function(target, other)
    if isinstance(target, Selection):
        return assigned_stretch(target, result, keeps_nan)
    if not target.shape:
        return result
    written = assigned(target, result, target.type, keeps_nan)
    # Nothing else can see a new array, such as `w[active]`, so it need not be written.
    return written if target.table else astype(result, target.dtype)


def flatnonzero(a: Any) -> Selection:
    flags = ravel(astype(arrays(a)[0], BOOL))
    return flagged(making.counting(range(flags.size)), flags)
