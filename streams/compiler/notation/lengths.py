"""Works out the integers in a shape or a slice, such as `len(x) - 1`, as the stage is compiled.

numba keeps an integer's value in its type only until the first arithmetic. The operations here
keep it longer. They are used only where a shape needs them, because a function is compiled again
for each such value that it is given.
"""

import operator
from functools import partial
from typing import Any

from numba import types

from streams.compiler.operation import Form, Operation


def _known(kinds: Any, result: Any, value: Any) -> Form:
    return Form(kinds, result, lambda c, builder, _: c.get_constant_generic(builder, result, value))


def _arithmetic(function: Any, usual: Operation, *kinds: Any) -> Form | None:
    if all(isinstance(kind, types.IntegerLiteral) for kind in kinds):
        numbers = [kind.literal_value for kind in kinds]
        if all(abs(n) < 2**31 for n in numbers) and (
            function is not operator.floordiv or numbers[1]
        ):
            return _known(kinds, types.literal(function(*numbers)), function(*numbers))
    return usual.choose(*kinds)


def keeping_values(numbers: dict[Any, Any]) -> None:
    """Gives the operators that lengths need a variant, `for_lengths`, that keeps known values."""
    for function in (operator.add, operator.sub, operator.mul, operator.floordiv, operator.neg):
        usual = numbers[function]
        choose = partial(_arithmetic, function, usual)
        variant = Operation(usual.label, choose, usual.gives, usual.ambiguities)
        variant.on_arrays, variant.array_type = usual.on_arrays, usual.array_type
        usual.for_lengths = variant
