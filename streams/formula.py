"""A stage from a one-line function."""

import inspect
from collections.abc import Callable
from typing import Any

from streams import fields
from streams.compiler.fingerprint import unwrapped
from streams.errors import GraphError
from streams.stage import Stage


def formula(function: Callable[..., Any], *, writes: str | None = None) -> type[Stage]:
    """A stage class that writes the function's result to the field of the function's name.

    An argument without a default is a field to read, and one with a default is a parameter.
    Fields are floats unless annotated `int` or `bool`. A lambda needs `writes`.

    >>> @formula
    ... def drive(reward, curiosity, beta=0.1):
    ...     return reward + beta * curiosity
    >>> drive(beta=0.5, curiosity="novelty")
    drive(curiosity='novelty', beta=0.5)
    """
    output = writes or function.__name__
    signature = inspect.signature(function, eval_str=True)
    if not output.isidentifier():
        raise GraphError('Name the field that this formula writes: formula(..., writes="drive").')
    if output in signature.parameters:
        raise GraphError(f"The formula {output} cannot read the field that it writes. Rename one.")
    body: dict[str, Any] = {output: fields.writes()}
    kinds = {output: signature.return_annotation}
    for name, argument in signature.parameters.items():
        if argument.kind is not argument.POSITIONAL_OR_KEYWORD:
            raise GraphError(f"The formula {output} must take plain arguments, not {argument}.")
        if name != "t":
            is_field = argument.default is argument.empty
            body[name] = fields.reads() if is_field else fields.parameter(argument.default)
            kinds[name] = argument.annotation
    arguments = ", ".join(f"self.{name}" for name in signature.parameters)
    scope = {"__name__": function.__module__, "function": function}
    source = f"def step(self): self.{output} = function({arguments})"
    code = unwrapped(function).__code__  # so that an error in `step` points at the formula
    exec(compile("\n" * (code.co_firstlineno - 1) + source, code.co_filename, "exec"), scope)
    body |= {
        "step": scope["step"],
        "needs_every_step": "t" in signature.parameters,
        "__doc__": function.__doc__,
        "__module__": function.__module__,
        "__annotations__": {n: kind for n, kind in kinds.items() if kind is not signature.empty},
    }
    return type(output, (Stage,), body)
