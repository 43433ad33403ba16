"""Python's arithmetic on 64-bit numbers, wherever the processor's differs from it.

These functions are compiled as they stand, with numba's own operators. Each notes a fault where
Python would raise, or would give an integer beyond 64 bits, and then returns some harmless value.
Conditions are joined with `&` and `|`, which unlike `and` and `or` make no branches.
"""

import math
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streams.compiler.guards import EXACT, overflow, undefined, zero_division
from streams.numerics import vector_math

LEAST = -(2**63)
_TENS = tuple(float(10**n) for n in range(23))  # no higher power of ten is a float


@intrinsic
def fused(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    real = types.float64
    return real(real, real, real), lambda context, builder, signature, args: builder.fma(*args)


@intrinsic
def _product_overflows(typing: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_value(builder.smul_with_overflow(*args), 1)

    return types.boolean(types.int64, types.int64), generate


@intrinsic
def _hidden_one(typing: Any) -> Any:
    """1.0, but LLVM cannot see that it is. The call moves out of loops, which still vectorise."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fence = builder.module.declare_intrinsic("llvm.arithmetic.fence", [ir.DoubleType()])
        return builder.call(fence, [ir.DoubleType()(1.0)])

    return types.float64(), generate


def where(condition: Any, x: Any, y: Any) -> Any:
    return x if condition else y


def require(holds: bool, message: str) -> None:
    undefined(not holds)


def _is_inexact(n: int) -> Any:
    return np.uint64(n + EXACT) > np.uint64(2 * EXACT)


def divide(x: float, y: float) -> float:
    zero_division(y == 0)
    return x / y


def divide_integers(a: int, b: int) -> float:
    """Python rounds the quotient once. Rounding a or b first is the same only for some b."""
    overflow((_is_inexact(a) | _is_inexact(b)) & (a != 0) & (abs(b) & (abs(b) - 1) != 0))
    zero_division(b == 0)
    return float(a) / float(b)


def floor_divide(x: float, y: float) -> float:
    zero_division(y == 0)
    return x // y


def floor_divide_integers(a: int, b: int) -> int:
    zero_division(b == 0)
    overflow((a == LEAST) & (b == -1))
    return a // b


def remainder(x: Any, y: Any) -> Any:
    zero_division(y == 0)
    return x % y


def square(x: float) -> float:
    result = x * x
    overflow(result - abs(x) == inf)  # for an infinite x, this is NaN
    return result


def library_power(x: float, y: float) -> float:
    """C's `pow`. If it saw a base such as 8, LLVM would call `exp2(3 * y)` and lose digits."""
    return math.pow(x * _hidden_one(), y)


def power(x: float, y: float) -> float:
    result = library_power(x, y)
    undefined(math.isnan(result) & (x == x) & (y == y))
    is_sudden = math.isinf(result) & (abs(x) < inf) & (abs(y) < inf)
    zero_division(is_sudden & (x == 0))
    overflow(is_sudden)
    return result


def multiply_exactly(a: int, b: int) -> int:
    overflow(_product_overflows(a, b))
    return a * b


def power_of_integer(base: int, exponent: int) -> int:
    """`base ** exponent`, for an exponent that is not negative."""
    result = where(exponent & 1, base, 1)
    for bit in range(1, 7):
        if exponent >> bit:
            base = multiply_exactly(base, base)
            result = multiply_exactly(result, where((exponent >> bit) & 1, base, 1))
    return where((base == 0) & (exponent > 0), 0, result)


def shift_left(n: int, places: int) -> int:
    undefined(places < 0)
    result = n << (places & 63)
    overflow((result >> (places & 63) != n) | ((places > 63) & (n != 0)))
    return result


def shift_right(n: int, places: int) -> int:
    undefined(places < 0)
    return n >> (min(places, 63) & 63)


def absolute_integer(n: int) -> int:
    overflow(n == LEAST)
    return abs(n)


def comparable(n: int, x: float) -> tuple[float, float]:
    """Two floats in the same order as n and x. Converting a large n alone would round it."""
    is_large = _is_inexact(n)
    low = where(is_large, n & 2047, 0)
    high = float(n - low)
    return where(is_large, float(np.int32(low)), high), where(is_large, x - high, x)


def comparing(compare: Callable[[Any, Any], Any]) -> Callable[[int, float], bool]:
    def compared(n: int, x: float) -> bool:
        left, right = comparable(n, x)
        return compare(left, right)

    return compared


def integer(x: float) -> int:
    fits = (x >= -(2.0**63)) & (x < 2.0**63)
    undefined(x != x)
    overflow(not fits)
    return int(where(fits, x, 0.0))


def signed(n: np.uint64) -> Any:
    overflow(np.int64(n) < 0)
    return np.int64(n)


def narrowing(kind: Any) -> Callable[[int], Any]:
    low, high = int(np.iinfo(kind).min), min(int(np.iinfo(kind).max), 2**63 - 1)

    def narrowed(n: int) -> Any:
        overflow((n < low) | (n > high))
        return kind(n)

    return narrowed


def rounding(whole: Callable[[float], float]) -> Callable[[float], int]:
    return lambda x: integer(whole(x))


def round_to(x: float, digits: int) -> float:
    """Python rounds the exact value, so a tie that only scaling has made must be undone."""
    overflow(abs(digits) > 22 or digits == LEAST)
    scale = _TENS[min(abs(digits) & 31, 22)]
    scaled = where(digits >= 0, x * scale, x / scale)
    error = where(digits >= 0, fused(x, scale, -scaled), fused(-scaled, scale, x))
    nearest = np.rint(scaled)
    is_false_tie = (abs(scaled - nearest) == 0.5) & (error != 0)
    nearest = math.copysign(where(is_false_tie, scaled + math.copysign(0.5, error), nearest), x)
    result = where(abs(scaled) < EXACT, where(digits >= 0, nearest / scale, nearest * scale), x)
    return result


def round_integer_to(n: int, digits: int) -> int:
    if digits >= 0:
        return n
    unit = power_of_integer(10, min(-max(digits, -19), 19))
    units, rest = n // unit, n % unit
    is_up = (rest > unit - rest) | ((rest == unit - rest) & (units & 1 == 1))
    return multiply_exactly(units + is_up, unit)


def unary(function: Callable[[float], float]) -> Callable[[float], float]:
    """`math` raises where a function makes a NaN of a number, or infinity of a finite one."""

    def checked(x: float) -> float:
        result = function(x)
        undefined(math.isnan(result) & (x == x))
        overflow(math.isinf(result) & (abs(x) < inf))
        return result

    return checked


def periodic(function: Callable[[float], float]) -> Callable[[float], float]:
    """The guard looks only at the argument, so that LLVM can skip a call whose result is unused."""

    def checked(x: float) -> float:
        undefined(abs(x) == inf)
        return function(x)

    return checked


def sqrt(x: float) -> float:
    undefined(x < 0)
    return math.sqrt(x)


def fmod(x: float, y: float) -> float:
    result = np.fmod(x, y)
    undefined(math.isnan(result) & (x == x) & (y == y))
    return result


def frexp(x: float) -> Any:
    fraction, exponent = math.frexp(x)
    return fraction, np.int64(exponent)  # numba's has 32 bits


def ldexp(x: float, exponent: int) -> float:
    result = math.ldexp(x, max(-5000, min(exponent, 5000)))
    overflow(math.isinf(result) & (abs(x) < inf))
    return result


def gcd(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return absolute_integer(a)


def shared_log(x: float) -> float:
    undefined(x <= 0)
    return quiet_log(x)


def quiet_log(x: float) -> float:
    """NumPy's log, which never raises. It has no branches, so LLVM can take it out of a loop."""
    scale = where(x < 1e-300, 2.0**128, 1.0)
    usual = vector_math.log(x * scale) - where(x < 1e-300, 128 * vector_math.LN2, 0.0)
    unusual = where(x == 0, -inf, where(x > 0, inf, math.nan))
    return where((x > 0) & (x < inf), usual, unusual)


def shared_exp(x: float) -> float:
    overflow((x > 709.782712893384) & (x < inf))  # the logarithm of the largest float
    return quiet_exp(x)


def quiet_exp(x: float) -> float:
    usual = vector_math.exp(where(x > 709, x - 1, x)) * where(x > 709, math.e, 1.0)
    return where(x < 710, usual, x * inf)


def shifting(function: Any, kind: Any, is_right: bool) -> Callable[[Any, Any], Any]:
    """NumPy shifts every bit out when the count is negative, or as large as the type is wide."""
    bits = np.iinfo(kind).bits

    def shifted(n: Any, places: Any) -> Any:
        is_within = np.uint64(places) < np.uint64(bits)
        result = function(n, kind(where(is_within, places, kind(0))))
        return kind(where(is_within, result, kind(where(is_right & (n < 0), -1, 0))))

    return shifted


def wrapping_quotient(a: int, b: int) -> int:
    """NumPy's floor_divide of signed integers. As in numba, dividing by 0 gives 0."""
    return where(b == -1, -a, a // b)


def truncated_remainder(a: int, b: int) -> int:
    """NumPy's fmod of signed integers, which has the sign of a."""
    rest = a % b
    return where((rest != 0) & ((rest < 0) != (a < 0)), rest - b, rest)


def wrapping_power(base: Any, exponent: Any) -> Any:
    """NumPy's power of two integers, as the last 64 bits of the result."""
    undefined(exponent < 0)
    result, factor, left = np.uint64(1), np.uint64(base), np.uint64(exponent)
    for _ in range(64):
        result = where(left & np.uint64(1), result * factor, result)
        factor, left = factor * factor, left >> np.uint64(1)
    return result
