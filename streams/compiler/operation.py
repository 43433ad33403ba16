"""An operator or function whose code is chosen by the types of its arguments."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from numba import types
from numba.extending import lower_builtin, models, register_model, typeof_impl

from streams.compiler.internals import cpu_target
from streams.compiler.lanes import ArrayType, Refusal

_numbers = count()


@dataclass(frozen=True)
class Form:
    """One version of an operation, for arguments of the types `takes`. `emit` writes its IR."""

    takes: tuple[Any, ...]
    result: Any
    emit: Callable[[Any, Any, Sequence[Any]], Any]

    def __call__(self, context: Any, builder: Any, values: Any, kinds: Any) -> Any:
        given = zip(values, kinds, self.takes, strict=True)
        return self.emit(context, builder, [context.cast(builder, *each) for each in given])

    def after(self, *firsts: "Form") -> "Form":
        """This form, with each argument first passed through a form of its own."""

        def emit(context: Any, builder: Any, values: Any) -> Any:
            inner = [f.emit(context, builder, [v]) for f, v in zip(firsts, values, strict=True)]
            return self(context, builder, inner, [first.result for first in firsts])

        return Form(tuple(first.takes[0] for first in firsts), self.result, emit)

    def around(self, inner: "Form") -> "Form":
        """This form of one argument, applied to the result of another."""

        def emit(context: Any, builder: Any, values: Any) -> Any:
            return self(context, builder, [inner.emit(context, builder, values)], [inner.result])

        return Form(inner.takes, self.result, emit)


def unchanged(kind: Any) -> Form:
    """Converts its argument to that type, as numba would."""
    return Form((kind,), kind, lambda context, builder, values: values[0])


def calling(function: Any, *kinds: Any) -> Form:
    """A call to a function that numba knows, with arguments converted to those types."""
    typing = cpu_target.typing_context
    typed = typing.resolve_value_type(function)
    signature = typing.resolve_function_type(typed, kinds, {})
    if signature is None:
        raise Refusal(f"{function.__name__} cannot take {described(kinds)}.")

    def emit(context: Any, builder: Any, values: Any) -> Any:
        omitted = map(context.get_constant_null, signature.args[len(kinds) :])
        return context.get_function(typed, signature)(builder, [*values, *omitted])

    inner = Form(signature.args[: len(kinds)], signature.return_type, emit)
    return inner.after(*map(unchanged, kinds))


class Operation(types.Callable, types.Dummy):
    """An operator or function, such as `+`, that has a `Form` for each kind of argument.

    `choose(*types)` gives the form for those arguments, or None if they are not allowed.
    `gives` says whether the result is always a number of "python" or of "numpy".
    `ambiguities(types)` lists the arguments that must not be NumPy's, each with the reason.
    `notation.catalog` gives many operations a second meaning, `on_arrays`.
    """

    on_arrays: Any = None
    array_type: Any = None
    for_lengths: Any = None
    makes_arrays = in_place = False

    def __init__(
        self,
        label: str,
        choose: Callable[..., Form | None],
        gives: str = "either",
        ambiguities: Callable[[Any], Iterable[tuple[int, str]]] = lambda kinds: (),
    ) -> None:
        self.label, self.choose, self.gives, self.ambiguities = label, choose, gives, ambiguities
        super().__init__(f"{label} #{next(_numbers)}")
        lower_builtin(self, types.VarArg(types.Any))(self._lower)

    def form(self, *kinds: Any) -> Form:
        if (form := self.choose(*kinds)) is None:
            raise Refusal(f"`{self.label}` cannot take {described(kinds)}.")
        return form

    def takes_arrays(self, kinds: Any) -> bool:
        return self.makes_arrays or (self.on_arrays is not None and any(map(_has_table, kinds)))

    def _lower(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return self.form(*signature.args)(context, builder, values, signature.args)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        kinds = (*args, *dict(kws).values())
        if self.takes_arrays(kinds):
            return self.array_type(args, kws)(*kinds)
        if kws:
            raise Refusal(f"In a stage, `{self.label}` takes no keyword arguments.")
        return self.form(*args).result(*args)

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self


register_model(Operation)(models.OpaqueModel)
typeof_impl.register(Operation)(lambda operation, context: operation)


def _has_table(kind: Any) -> bool:
    is_tuple = isinstance(kind, types.BaseTuple)
    return any(map(_has_table, kind)) if is_tuple else isinstance(kind, ArrayType)


def number(kind: Any) -> Any:
    """The plain type of a literal, of an `IntEnum`'s member, or of a number that may be None."""
    kind = types.unliteral(kind.type if isinstance(kind, types.Optional) else kind)
    if isinstance(kind, types.Omitted):
        return cpu_target.typing_context.resolve_value_type(kind.value)
    return kind.dtype if isinstance(kind, types.IntEnumMember) else kind


def are_numbers(*kinds: Any) -> bool:
    return all(isinstance(number(k), types.Boolean | types.Integer | types.Float) for k in kinds)


def is_wide(kind: Any) -> bool:
    """Whether the type is that of a constant of 2⁶³ or more, which numba takes for a `uint64`."""
    return isinstance(kind, types.IntegerLiteral) and kind.literal_value >= 2**63


def is_narrow(kind: Any) -> bool:
    """Whether the type is one that only NumPy has, such as `uint8` or `float32`."""
    usual = types.boolean, types.int64, types.float64
    return are_numbers(kind) and number(kind) not in usual and not is_wide(kind)


def described(kinds: Any) -> str:
    return " and ".join(str(types.unliteral(kind)) for kind in kinds) or "no arguments"
