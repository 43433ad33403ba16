"""Elementary functions in plain arithmetic, which many runs can share vector instructions for.

`math`'s are calls into the C library, made one run at a time. These are within 3 ulps of them,
and the compiler puts them in their place.
"""

import math

import numpy as np

LN2 = math.log(2)
_FRACTION = np.uint64(52)
_ONE = np.float64(1).view(np.uint64)
_ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.uint64)
# Adding this rounds a number, and leaves the integer in the sum's last bits.
ROUNDER = 1.5 * 2**52
_ROUNDER_BITS = np.float64(ROUNDER).view(np.uint64)
# ln 2 in two parts, the first so short that its multiples are exact (Cody and Waite, 1980).
_LN2_HIGH = round(LN2 * 2**32) / 2**32
_LN2_LOW = -4.2009150726810846e-11
# Taylor's coefficients, the highest power first.
_ATANH = tuple(2 / n for n in range(21, 1, -2))
_EXP = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_EXP_TAIL = _EXP[:-2]
_SIN = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(21, 1, -2))


def log(x: float) -> float:
    """ln x, for finite x from 10⁻³⁰⁷. With x = 2ᵏ m, ln m = 2 atanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.uint64)
    exponent = (bits + (_ONE - _ROOT_HALF)) >> _FRACTION
    k = np.uint64(_ROUNDER_BITS + exponent).view(np.float64) - (ROUNDER + 1023)
    f = np.uint64(bits + _ONE - (exponent << _FRACTION)).view(np.float64) - 1
    s = f / (2 + f)
    return k * _LN2_HIGH + (f - (s * (f - s * s * _horner(_ATANH, s * s)) - k * _LN2_LOW))


def exp(x: float) -> float:
    """eˣ, for x up to 709. Below -708.7 it is 0. With x = k ln 2 + r, it is 2ᵏ eʳ."""
    within = max(x, -708.7)
    rounded = within * (1 / LN2) + (ROUNDER + 1023)
    k = rounded - (ROUNDER + 1023)
    power = np.uint64(np.float64(rounded).view(np.uint64) << _FRACTION).view(np.float64)
    result = power * _horner(_EXP, within - k * _LN2_HIGH - k * _LN2_LOW)
    return 0.0 if x < within else result


def tanh(x: float) -> float:
    """tanh x = m / (m + 2), where m = e²ˣ - 1 is worked out without a loss of digits near 0."""
    doubled = 40.0 if abs(x) > 20 else 2 * abs(x)
    rounded = doubled * (1 / LN2) + (ROUNDER + 1023)
    k = rounded - (ROUNDER + 1023)
    power = np.uint64(np.float64(rounded).view(np.uint64) << _FRACTION).view(np.float64)
    r = doubled - k * _LN2_HIGH - k * _LN2_LOW
    m = power * (r + r * r * _horner(_EXP_TAIL, r)) + (power - 1)
    return math.copysign(m / (m + 2), x)


def sin(x: float) -> float:
    """sin x, for x within ±π/2."""
    return x + x * (x * x * _horner(_SIN, x * x))


def library_sin(x: float) -> float:
    """The sine from the system's C library, which is Python's `math.sin` to the last digit.

    In a compiled stage, `math.sin` is quicker, but its last digit may differ.
    """
    return math.sin(x)


def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total
