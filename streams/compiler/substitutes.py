"""What compiled code calls in place of the functions of Python, `math` and NumPy."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np
from numba import from_dtype, types

from streams.compiler import arithmetic, trigonometry
from streams.compiler.operation import Form, Operation, are_numbers, number
from streams.compiler.operators import (
    FLOAT,
    INT,
    OPERATORS,
    checked,
    converting,
    exactly,
    is_float,
    made,
)
from streams.numerics import randomness, vector_math


def _sum(values: Any, start: Any = 0) -> Any:
    for value in values:
        start += value
    return start


def _any(values: Any) -> bool:
    found = False
    for value in values:
        found |= bool(value)
    return found


def _all(values: Any) -> bool:
    holds = True
    for value in values:
        holds &= bool(value)
    return holds


def _divmod(x: Any, y: Any) -> Any:
    return x // y, x % y


def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    return np.minimum(np.maximum(a, a_min), a_max)


def _where(condition: Any, x: Any, y: Any) -> Any:
    return x if condition else y


def _of_numbers(function: Any, *kinds: Any) -> Form | None:
    return checked(function, *kinds) if len(kinds) == 3 else None


def _larger(first: Any, second: Any) -> Any:
    return second if second > first else first


def _smaller(first: Any, second: Any) -> Any:
    return second if second < first else first


def _largest(values: Any) -> Any:
    items = iter(values)
    best = next(items)
    for item in items:
        best = _larger(best, item)
    return best


def _smallest(values: Any) -> Any:
    items = iter(values)
    best = next(items)
    for item in items:
        best = _smaller(best, item)
    return best


def _extreme(of_two: Any, of_all: Any, *kinds: Any) -> Form | None:
    """`max` or `min`. As in Python, the first value wins unless a later one beats it."""
    if len(kinds) == 1 and isinstance(kinds[0], types.Tuple):
        each = _extreme(of_two, of_all, *kinds[0])
        return each and Form(
            kinds,
            each.result,
            lambda context, builder, values: each(
                context,
                builder,
                [builder.extract_value(values[0], at) for at in range(len(kinds[0]))],
                kinds[0],
            ),
        )
    if len(kinds) < 2:
        return checked(of_all, *kinds) if kinds else None
    plain = [number(kind) for kind in kinds]
    if len(kinds) == 2:
        return checked(of_two, *plain)
    earlier = _extreme(of_two, of_all, *kinds[:-1])
    assert earlier is not None
    last = checked(of_two, earlier.result, plain[-1])
    return Form(
        (*earlier.takes, plain[-1]),
        last.result,
        lambda c, b, values: last.emit(c, b, [earlier.emit(c, b, values[:-1]), values[-1]]),
    )


def _conversion(wanted: Any, *kinds: Any) -> Form | None:
    return converting(kinds[0], wanted) if len(kinds) == 1 and are_numbers(*kinds) else None


def _whole(rounded: Any, *kinds: Any) -> Form | None:
    if len(kinds) == 1 and is_float(kinds[0]):
        return exactly(made(arithmetic.rounding, rounded), FLOAT)
    return _conversion(INT, *kinds)


def _rounding(*kinds: Any) -> Form | None:
    if len(kinds) != 2 or number(kinds[1]) == types.none:
        form = _whole(np.rint, *kinds[:1])
        return form and Form(
            (*form.takes, *kinds[1:]), form.result, lambda c, b, v: form.emit(c, b, v[:1])
        )
    if number(kinds[0]) == FLOAT:
        return _typed(arithmetic.round_to, (FLOAT, INT), *kinds)
    return _typed(arithmetic.round_integer_to, (INT, INT), *kinds)


_ROUND = Operation("round", _rounding)


def _round(number: Any, ndigits: Any = None) -> Any:
    return _ROUND(number, ndigits)


def _typed(function: Any, wanted: tuple[Any, ...], *kinds: Any) -> Form | None:
    """A function of those types. An integer may stand for a float, but not the reverse."""
    if len(kinds) != len(wanted) or not are_numbers(*kinds):
        return None
    if any(is_float(given) and taken == INT for given, taken in zip(kinds, wanted, strict=True)):
        return None
    return exactly(function, *wanted).after(*map(converting, kinds, wanted))


def _logarithm(ln: Any, *kinds: Any) -> Form | None:
    if len(kinds) != 2:
        return _typed(ln, (FLOAT,), *kinds)
    x, base = (_typed(ln, (FLOAT,), kind) for kind in kinds)
    return x and base and exactly(arithmetic.divide, FLOAT, FLOAT).after(x, base)


def _math(name: str, function: Any, *wanted: Any) -> dict[Any, Operation]:
    operation = Operation(name, partial(_typed, function, wanted), "python")
    return {getattr(math, name): operation}


_CAN_RAISE = "acos acosh asin atanh cosh exp2 expm1 gamma lgamma log10 log1p log2 sinh"
_NEVER_RAISE = "asinh atan degrees erf erfc fabs isfinite isinf isnan radians tanh"
_SCALARS = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)

NUMBERS: dict[Any, Any] = OPERATORS | {
    abs: OPERATORS[operator.abs],
    pow: OPERATORS[operator.pow],
    divmod: _divmod,
    round: _round,
    sum: _sum,
    any: _any,
    all: _all,
    max: Operation("max", partial(_extreme, _larger, _largest)),
    min: Operation("min", partial(_extreme, _smaller, _smallest)),
    int: Operation("int", partial(_conversion, INT), "python"),
    float: Operation("float", partial(_conversion, FLOAT), "python"),
    np.clip: Operation("np.clip", partial(_of_numbers, _clip), "numpy"),
    np.where: Operation("np.where", partial(_of_numbers, _where)),
    math.log: Operation("log", partial(_logarithm, arithmetic.shared_log), "python"),
    randomness.whole: Operation("random.integer", partial(_typed, operator.pos, (INT,))),
    randomness.require: arithmetic.require,
}
for _kind in (*_SCALARS, np.float32, np.float64, np.bool_):
    _convert = partial(_conversion, from_dtype(np.dtype(_kind)))
    NUMBERS[_kind] = Operation(f"np.{_kind.__name__}", _convert, "numpy")
for _name in ("floor", "ceil", "trunc"):
    NUMBERS[getattr(math, _name)] = Operation(_name, partial(_whole, getattr(np, _name)), "python")
for _name in _CAN_RAISE.split():
    NUMBERS |= _math(_name, arithmetic.unary(getattr(math, _name)), FLOAT)
for _name, _function in ("sin", trigonometry.sin), ("cos", trigonometry.cos), ("tan", math.tan):
    NUMBERS |= _math(_name, arithmetic.periodic(_function), FLOAT)
NUMBERS[vector_math.library_sin] = _math("sin", arithmetic.periodic(math.sin), FLOAT)[math.sin]
for _name in _NEVER_RAISE.split():
    NUMBERS |= _math(_name, getattr(math, _name), FLOAT)
for _name in ("atan2", "copysign", "hypot", "nextafter"):
    NUMBERS |= _math(_name, getattr(math, _name), FLOAT, FLOAT)
NUMBERS |= _math("sqrt", arithmetic.sqrt, FLOAT) | _math("pow", arithmetic.power, FLOAT, FLOAT)
NUMBERS |= _math("fmod", arithmetic.fmod, FLOAT, FLOAT) | _math("gcd", arithmetic.gcd, INT, INT)
NUMBERS |= _math("frexp", arithmetic.frexp, FLOAT) | _math("ldexp", arithmetic.ldexp, FLOAT, INT)
NUMBERS |= _math("exp", arithmetic.shared_exp, FLOAT)
