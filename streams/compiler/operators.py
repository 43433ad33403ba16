"""What each of Python's operators, and each of NumPy's ufuncs, does to each type of number."""

import operator
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numba import from_dtype, types

from streams.compiler import arithmetic, trigonometry
from streams.compiler.lanes import ChoiceType, Refusal, TableType
from streams.compiler.operation import (
    Form,
    Operation,
    are_numbers,
    calling,
    is_narrow,
    is_wide,
    number,
    unchanged,
)
from streams.compiler.rules import Rules

INT, FLOAT, BOOL = types.int64, types.float64, types.boolean
_ARITHMETIC = Rules({})
_POWER = (
    "An integer to a negative power is a float, so the type of this power is not known. Make one "
    "of them a float, as in 2.0 ** n; or for a whole power of two, write 1 << n."
)
# The symbol, NumPy's counterpart, and the function for integers and for floats.
_TABLE: dict[Any, tuple[str, np.ufunc, Any, Any]] = {
    operator.add: ("+", np.add, operator.add, operator.add),
    operator.sub: ("-", np.subtract, operator.sub, operator.sub),
    operator.mul: ("*", np.multiply, operator.mul, operator.mul),
    operator.truediv: ("/", np.divide, arithmetic.divide_integers, arithmetic.divide),
    operator.floordiv: (
        "//",
        np.floor_divide,
        arithmetic.floor_divide_integers,
        arithmetic.floor_divide,
    ),
    operator.mod: ("%", np.remainder, arithmetic.remainder, arithmetic.remainder),
    operator.pow: ("**", np.power, arithmetic.power_of_integer, arithmetic.power),
    operator.lshift: ("<<", np.left_shift, arithmetic.shift_left, None),
    operator.rshift: (">>", np.right_shift, arithmetic.shift_right, None),
    operator.and_: ("&", np.bitwise_and, operator.and_, None),
    operator.or_: ("|", np.bitwise_or, operator.or_, None),
    operator.xor: ("^", np.bitwise_xor, operator.xor, None),
    operator.neg: ("-", np.negative, operator.neg, operator.neg),
    operator.pos: ("+", np.positive, operator.pos, operator.pos),
    operator.invert: ("~", np.invert, operator.invert, None),
    operator.abs: ("abs", np.absolute, arithmetic.absolute_integer, abs),
}
# The symbol, NumPy's counterpart, and the comparison with its sides swapped.
_COMPARISONS: dict[Any, tuple[str, np.ufunc, Any]] = {
    operator.eq: ("==", np.equal, operator.eq),
    operator.ne: ("!=", np.not_equal, operator.ne),
    operator.lt: ("<", np.less, operator.gt),
    operator.le: ("<=", np.less_equal, operator.ge),
    operator.gt: (">", np.greater, operator.lt),
    operator.ge: (">=", np.greater_equal, operator.le),
}
COUNTERPARTS = {function: row[1] for function, row in (_TABLE | _COMPARISONS).items()}
# numba's versions of these ufuncs differ from NumPy's on negative integers, or end the process.
_SIGNED = {
    np.floor_divide: arithmetic.wrapping_quotient,
    np.fmod: arithmetic.truncated_remainder,
    np.remainder: operator.mod,
}
# numba's versions of these call the C library, one run at a time.
_SHARED = {np.sin: trigonometry.sin, np.cos: trigonometry.cos, np.power: arithmetic.library_power}
_BITWISE = (operator.and_, operator.or_, operator.xor)
_WRAPPING = (operator.add, operator.sub, operator.mul)


def exactly(function: Any, *kinds: Any) -> Form:
    """A call to one of `arithmetic`'s functions, or to one of numba's that needs no guard."""
    return calling(_ARITHMETIC.of(function), *kinds)


made: Callable[..., Any] = cache(operator.call)
"""The function that one of `arithmetic`'s factories makes of its arguments, compiled only once."""


def is_float(kind: Any) -> bool:
    return isinstance(number(kind), types.Float)


def converting(kind: Any, wanted: Any) -> Form:
    """Fails the run if the number does not fit the wanted type. A float is cut to an integer."""
    given = number(kind)
    if given == wanted or not isinstance(wanted, types.Integer):
        return unchanged(wanted).after(unchanged(given))
    whole = unchanged(INT)
    if is_float(given):
        whole = exactly(arithmetic.integer, FLOAT)
    elif given == types.uint64:
        whole = exactly(arithmetic.signed, given)
    if wanted == INT:
        return whole
    return exactly(made(arithmetic.narrowing, np.dtype(str(wanted)).type), INT).after(whole)


def _arithmetic(function: Any, *kinds: Any) -> Form | None:
    if not are_numbers(*kinds):
        return calling(abs if function is operator.abs else function, *kinds)
    _, counterpart, for_integers, for_floats = _TABLE[function]
    if len(kinds) != counterpart.nin:
        return None
    if any(map(is_narrow, kinds)):
        return _ufunc(counterpart, *kinds)
    if any(map(is_float, kinds)):
        if function is operator.pow and getattr(kinds[1], "literal_value", None) == 2:
            return _with_first(exactly(arithmetic.square, FLOAT), kinds)
        return for_floats and exactly(for_floats, *[FLOAT] * len(kinds))
    if any(map(is_wide, kinds)) and function not in _WRAPPING:
        raise Refusal("This integer does not fit in 64 bits. Write it as a float.")
    if function in _BITWISE and all(number(kind) == BOOL for kind in kinds):
        return exactly(function, BOOL, BOOL)
    if function is operator.pow and number(kinds[1]) != BOOL:
        if not isinstance(kinds[1], types.IntegerLiteral):
            raise Refusal(_POWER)
        if kinds[1].literal_value < 0:
            return exactly(for_floats, FLOAT, FLOAT)
    return exactly(for_integers, *[INT] * len(kinds))


def _with_first(form: Form, kinds: Any) -> Form:
    return Form((*form.takes, kinds[1]), form.result, lambda c, b, v: form.emit(c, b, v[:1]))


def _comparison(function: Any, *kinds: Any) -> Form | None:
    texts = [getattr(kind, "text", getattr(kind, "literal_value", None)) for kind in kinds]
    if any(isinstance(kind, ChoiceType) for kind in kinds) and None not in texts:
        known = function(*texts)
        return Form(kinds, BOOL, lambda context, builder, values: context.get_constant(BOOL, known))
    if not are_numbers(*kinds) or any(isinstance(kind, types.Optional) for kind in kinds):
        return calling(function, *kinds)
    (_, counterpart, swapped), (left, right) = _COMPARISONS[function], kinds
    if any(map(is_narrow, kinds)):
        return _ufunc(counterpart, *kinds)
    if any(map(is_wide, kinds)):
        raise Refusal("This integer does not fit in 64 bits. Write it as a float.")
    if is_float(left) == is_float(right):
        return exactly(function, *[FLOAT if is_float(left) else INT] * 2)
    whole = right if is_float(left) else left
    if abs(getattr(whole, "literal_value", 2**63)) <= arithmetic.EXACT:
        return exactly(function, FLOAT, FLOAT)
    if is_float(right):
        return exactly(made(arithmetic.comparing, function), INT, FLOAT)
    form = exactly(made(arithmetic.comparing, swapped), INT, FLOAT)
    return Form((FLOAT, INT), BOOL, lambda c, b, values: form.emit(c, b, values[::-1]))


def _ufunc(function: np.ufunc, *kinds: Any) -> Form | None:
    """The code of a ufunc, in the types that NumPy itself would choose for those arguments."""
    if not are_numbers(*kinds) or len(kinds) != function.nin or function.nout != 1:
        return None
    weak = {INT: int, FLOAT: float} if any(map(is_narrow, kinds)) else {}
    given = [int if is_wide(k) else weak.get(number(k), np.dtype(str(number(k)))) for k in kinds]
    try:
        *inputs, output = function.resolve_dtypes((*given, None))
    except TypeError:
        return None
    if np.float16 in inputs:
        raise Refusal(f"NumPy's {function.__name__} gives a float16 here. Use float() first.")
    wanted, result = [from_dtype(each) for each in inputs], from_dtype(output)
    if result == BOOL and all(isinstance(each, types.Integer) for each in wanted):
        # Integers are compared by value, whatever their types.
        is_unsigned = all(each == types.uint64 for each in wanted)
        wanted = [types.uint64 if is_unsigned else INT] * len(wanted)
    form = calling(function, *wanted)
    if function in _SHARED and result == FLOAT:
        form = exactly(_SHARED[function], *wanted)
    elif isinstance(result, types.Integer):
        if function in (np.left_shift, np.right_shift):
            is_right = function is np.right_shift
            form = exactly(made(arithmetic.shifting, function, output.type, is_right), *wanted)
        elif function in _SIGNED and result.signed:
            form = unchanged(result).around(exactly(_SIGNED[function], INT, INT))
        elif function is np.reciprocal:
            raise Refusal("NumPy's reciprocal of an integer is an integer. Write 1 / n.")
        elif function is np.power:
            form = unchanged(result).around(exactly(arithmetic.wrapping_power, *wanted))
    return form.after(*map(converting, kinds, wanted))


def _ambiguities(is_flag_safe: bool, kinds: Any) -> Iterator[tuple[int, str]]:
    plain = [number(kind) for kind in kinds]
    if not is_flag_safe and all(kind == BOOL for kind in plain):
        for at in range(len(kinds)):
            yield (
                at,
                "NumPy's flags do not count as Python's do. Convert this with int() or bool().",
            )
    narrow = next(filter(is_narrow, kinds), None)
    for at, kind in enumerate(plain):
        if narrow and kind in (INT, FLOAT):
            yield at, f"This mixes NumPy's {narrow} and {kind}. Convert one with int() or float()."


def _mixed_floats(kinds: Any) -> Iterator[tuple[int, str]]:
    """Integers compare alike in NumPy and in Python. A float32 rounds only Python's floats."""
    if types.float32 in map(number, kinds):
        yield from _ambiguities(True, kinds)


def _index(kind: Any) -> Form:
    """An `IntEnum`'s member as an integer, and any other index as it is."""
    return unchanged(INT if isinstance(kind, types.IntEnumMember) else kind)


def _contains(items: Any, wanted: Any) -> bool:
    found = False
    for item in items:
        found |= bool(item == wanted)
    return found


def _membership(items: Any, wanted: Any) -> Form:
    is_row = isinstance(items, types.UniTuple) or getattr(items, "ndim", None) == 1
    if (is_row or isinstance(items, TableType)) and are_numbers(wanted):
        return checked(_contains, items, number(wanted))
    if isinstance(items, types.RangeType) and is_float(wanted):
        raise Refusal("Only an integer can be looked for in a range. Compare with its ends.")
    return calling(operator.contains, items, wanted)


OPERATORS: dict[Any, Any] = {
    operator.getitem: Operation("[]", lambda *kinds: _index(*kinds) if len(kinds) == 1 else None),
    operator.contains: Operation("in", _membership, "python"),
    operator.truth: Operation("bool", partial(calling, bool), "python"),
}
for _function, (_symbol, *_) in _TABLE.items():
    _is_safe = _function in (*_BITWISE, operator.mul, operator.truediv, operator.abs)
    OPERATORS[_function] = Operation(
        _symbol, partial(_arithmetic, _function), ambiguities=partial(_ambiguities, _is_safe)
    )
for _function, (_symbol, *_) in _COMPARISONS.items():
    OPERATORS[_function] = Operation(
        _symbol, partial(_comparison, _function), ambiguities=_mixed_floats
    )
for _function in {each for each in vars(np).values() if isinstance(each, np.ufunc)}:
    OPERATORS[_function] = Operation(
        f"np.{_function.__name__}", partial(_ufunc, _function), "numpy", partial(_ambiguities, True)
    )
_CHECKED = Rules(OPERATORS)


def checked(function: Any, *kinds: Any) -> Form:
    """A call to a function in plain Python, which is compiled as a stage's own would be."""
    return calling(_CHECKED.of(function), *kinds)
