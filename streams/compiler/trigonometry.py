"""`sin` and `cos` in plain arithmetic, which many runs can share vector instructions for.

They are within one ulp of the true value. An angle too large for this method goes to the C
library: see `far_angles`.
"""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from streams.compiler.arithmetic import fused, where
from streams.compiler.far_angles import SYMBOLS
from streams.compiler.internals import cgutils
from streams.numerics.vector_math import ROUNDER

# Their sum is π/2, to 160 bits.
_HIGH, _MIDDLE, _LOW = math.pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33
# Taylor's coefficients, the highest power first, down to x³ and x⁴.
_SIN = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(17, 1, -2))
_COS = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(16, 2, -2))


def _unless_far(symbol: str) -> Any:
    """Calls the function of `far_angles` that has this name."""
    binding.add_symbol(symbol, 1)  # numba never runs our code, but links it

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        function.attributes.add("readnone")
        function.attributes.add("nounwind")
        return builder.call(function, args)

    def typed(typing: Any, angle: Any, usual: Any) -> Any:
        return types.float64(types.float64, types.float64), generate

    return intrinsic(typed)


_sin_unless_far, _cos_unless_far = _unless_far(SYMBOLS["sin"]), _unless_far(SYMBOLS["cos"])


def sin(x: float) -> float:
    return _sin_unless_far(x, where(x == 0, x, _turned_sine(x, 0)))  # the sine of -0 is -0


def cos(x: float) -> float:
    return _cos_unless_far(x, _turned_sine(x, 1))


def _turned_sine(x: float, quarters: int) -> float:
    """sin(x + quarters × π/2). With x = k π/2 + r, it is ±sin r or ±cos r."""
    rounded = fused(x, 2 / math.pi, ROUNDER)
    r, error = _reduced(x, rounded - ROUNDER)
    square = r * r
    sine = r + fused(r * square, _horner(_SIN, square), fused(-0.5 * square, error, error))
    head = fused(-0.5, square, 1.0)
    lost = fused(-0.5, square, 1 - head)
    cosine = head + fused(square * square, _horner(_COS, square), fused(-r, error, lost))
    turns = np.float64(rounded).view(np.int64) + quarters
    size = where(turns & 1, cosine, sine)
    return where(turns & 2, -size, size)


def _reduced(x: float, k: float) -> tuple[float, float]:
    """x - k π/2, as a float and what rounding has taken from it (Cody and Waite, 1980)."""
    rest = fused(-k, _HIGH, x)  # this is exact
    middle = k * _MIDDLE
    r = rest - middle
    error = (rest - r) - middle - fused(k, _MIDDLE, -middle)
    return r, fused(-k, _LOW, error)


def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = fused(total, x, coefficients[index])
    return total
