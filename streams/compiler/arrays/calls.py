"""Turns the arguments of a call into array expressions, as numba types it and as it lowers it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numba import types
from numba.extending import register_model

from streams.compiler.arrays.constants import MOST_CELLS
from streams.compiler.arrays.expressions import BOOL, FLOAT, INT, Array, Reader, listed, view
from streams.compiler.arrays.selections import Ends, SelectionType, unpacked
from streams.compiler.internals import cgutils
from streams.compiler.lanes import Refusal, TableType
from streams.compiler.operation import are_numbers, is_wide, number
from streams.compiler.tables import is_list


class ArrayMethod(types.Callable):
    """A method such as `sum`, bound to an array."""

    def __init__(self, owner: Any, name: str, on_arrays: Callable[..., Array]) -> None:
        self.owner, self.label, self.on_arrays = owner, name, on_arrays
        super().__init__(f"{owner}.{name}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        result = result_type(self.label, self.on_arrays, (self.owner, *args), kws)
        return result(*args, *dict(kws).values())

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self


register_model(ArrayMethod)(lambda manager, method: manager.lookup(method.owner))


def result_type(
    label: str, function: Callable[..., Array], kinds: Sequence[Any], named: Mapping[str, Any]
) -> Any:
    arguments = [operand(kind) for kind in kinds]
    keywords = {name: operand(kind) for name, kind in dict(named).items()}
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise Refusal(f"In a stage, `{label}` cannot take these arguments: {error}.") from None
    return function(*arguments, **keywords).type


def operand(kind: Any, value: Any = None, builder: Any = None) -> Any:
    """What a function of arrays is given for a value of that type. Typing has no value yet."""
    kind = kind.owner if isinstance(kind, ArrayMethod) else kind
    if isinstance(kind, TableType):
        parts = builder and cgutils.unpack_tuple(builder, value, 3)
        return view(kind, lambda code: parts)
    if isinstance(kind, SelectionType):
        return unpacked(kind, value)
    if isinstance(kind, types.BaseTuple):
        values = cgutils.unpack_tuple(builder, value, len(kind)) if builder else [None] * len(kind)
        items = tuple(operand(*each, builder) for each in zip(kind, values, strict=True))
        return listed(items) if is_list(kind) else items
    if are_numbers(kind) and not is_wide(kind):
        dtype, known = number(kind), getattr(kind, "literal_value", None)
        return Array(
            dtype,
            (),
            lambda code: Reader(lambda index: code.cast(value, kind, dtype)),
            constant=known,
        )
    if isinstance(kind, types.SliceLiteral):
        return kind.literal_value
    if kind in (types.none, types.ellipsis):
        return None if kind == types.none else ...
    if isinstance(kind, types.NumberClass):
        return kind.instance_type
    for python, dtype in (int, INT), (float, FLOAT), (bool, BOOL):
        if isinstance(kind, types.Function) and kind.typing_key is python:
            return dtype
    if kind == types.slice2_type:
        return Ends(value)
    if isinstance(kind, types.SliceType):
        raise Refusal("A slice with a step needs ends that are known when the stage is compiled.")
    if isinstance(kind, types.Array):
        raise Refusal(
            "Array notation takes a global array only if it is a NumPy array of float64, int64 or "
            f"bool, with at most {MOST_CELLS:,} cells, and a name of its own. Convert this one, or "
            "declare it as a data() field."
        )
    raise Refusal(f"Array notation cannot use {kind}.")
