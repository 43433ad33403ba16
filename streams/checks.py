"""The suite that every stage should pass."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from reactivex import operators as ops

from streams.errors import GraphError, RunError
from streams.fields import Field, Role, part, size, writes
from streams.graph.feedback import ENDINGS
from streams.loop import closed_loop
from streams.numerics.randomness import Random
from streams.parameter_list import followed
from streams.parts import is_part
from streams.plain_values import POSITIONS
from streams.runtime.scheduling import run
from streams.stage import BatchStage, Declared, Stage, ports
from streams.step import Step

RUNS, STEPS = 5, 40


class StageCheckError(AssertionError):
    """A stage broke one of the engine's guarantees. The message says which, and what to change."""


def check_stage(
    stage: Declared | type[Declared], *beside: Any, sizes: Mapping[str, int] | None = None
) -> None:
    """Runs the stage on random inputs, and raises `StageCheckError` at the first fault.

    Dimensions that nobody declares are 3 states and 2 actions, or `sizes`. Operators given
    `beside` it run before it, and supply the inputs that they write.
    """
    try:
        _check(stage() if isinstance(stage, type) else stage, beside, sizes or {})
    except GraphError as error:
        raise StageCheckError(str(error)) from None
    except RunError as error:
        raise StageCheckError(
            f"{error} On inputs in range, a stage must stay finite and inside its tables: guard "
            "each division, logarithm and index, also at t = 0, when memory is still zero."
        ) from None


def _check(stage: Declared, beside: tuple[Any, ...], sizes: Mapping[str, int]) -> None:
    if not isinstance(stage, Declared):
        raise StageCheckError(f"{stage!r} is not a stage. Derive its class from Stage.")
    stages = [each for each in (*beside, stage) if isinstance(each, Declared)]
    declared = {n for each in stages for n, _, value in _settings(each, Role.SIZE) if value}
    defaults = {name: n for name, n in {"states": 3, "actions": 2}.items() if name not in declared}
    graph = [*_inputs(stages), *beside, stage]

    def history(*extra: Any, **changes: Any) -> list[Step]:
        settings: Any = {"runs": RUNS, "steps": STEPS, "sizes": defaults | dict(sizes)} | changes
        operators = [each for operator in graph for each in (operator, *extra)]
        return run(closed_loop(*operators, **settings).pipe(ops.to_list()))

    def compare(other: list[Step], fault: str, rows: Any = slice(None), rtol: float = 0) -> None:
        for ours, theirs in zip(usual, other, strict=True):
            for name in ours.fields:
                if not np.allclose(ours[name][rows], theirs[name], rtol, rtol, equal_nan=True):
                    raise StageCheckError(f"{stage.name}: {name} differs at step {ours.t} {fault}")

    usual = history()
    compare(
        history(),
        "between two subscriptions with one seed. Keep state in memory() fields or make it in "
        "start(), and draw random numbers from self.random only.",
    )
    if not any(isinstance(each, BatchStage) for each in stages):
        order = "Its step must use nothing but the fields of self."
        compare(history(ops.map(lambda step: step)), f"between fused and unfused. {order}")
        compare(history(runs=[3]), f"between a run alone and in a batch. {order}", slice(3, 4))
        try:
            plain = history(debug=True)
        except (ArithmeticError, ValueError, TypeError, AttributeError) as error:
            raise StageCheckError(
                f"{stage.name} compiles, but as Python raises {error!r}."
            ) from error
        compare(
            plain,
            "between compiled code and Python. Compiled integers wrap at 64 bits, and globals "
            "are frozen when it is compiled: make a changing value a memory() field.",
            rtol=1e-9,
        )
    for name, _, port in _settings(stage, Role.WRITES):
        if port in usual[0] and not _mentions(stage, name):
            raise StageCheckError(
                f"{stage.name} declares that it writes {name}, but never uses self.{name}. "
                f"Assign `self.{name} = ...`; a bare `{name} = ...` sets only a local variable."
            )


def _settings(stage: Declared, role: Role) -> list[tuple[str, Field, Any]]:
    return [(n, f, stage._settings[n]) for n, f in stage._fields.items() if f.role is role]


def _mentions(stage: Declared, name: str) -> bool:
    members = (member for base in type(stage).__mro__ for member in vars(base).values())
    return any(
        name in member.__code__.co_names for member in members if hasattr(member, "__code__")
    )


def _inputs(stages: list[Declared]) -> list[Stage]:
    """A stage of random values for each input that the given stages do not supply."""
    written = {port for each in stages for port in ports(each, Role.WRITES)}
    wanted: dict[str, Field] = {}
    for each in stages:
        for _, field, port in _settings(each, Role.READS):
            if not is_part(field.kind) and not {port, f"next_{port}"} & written:
                wanted.setdefault(port, field)
    sources = []
    for port, field in wanted.items():
        if f"next_{port}" not in wanted:  # else the loop carries it over
            bound = POSITIONS.get(field.name, POSITIONS.get(port, "actions"))
            sources.append(
                _source(field, bound, rare=port in ENDINGS)(value=port, name=f"input {port}")
            )
    for each in stages:
        for port, field in followed(each).items():
            if port not in wanted and not {port, f"next_{port}"} & written:
                wanted[port] = field
                sources.append(_steady(field)(value=port, name=f"input {port}"))
    return sources


def _steady(parameter: Field) -> type[Stage]:
    """A stage whose field stays at a value that the parameter allows."""
    value = np.clip(1, *parameter.allowed()) if parameter.default is None else parameter.default
    return type("Input", (Stage,), {"value": writes(initial=value), "step": lambda self: None})


def _source(field: Field, bound: str, rare: bool) -> type[Stage]:
    whole = np.dtype(field.kind).kind in "iu"
    drawn = "self.random.uniform() < 0.1" if rare or field.kind is bool else "self.random.uniform()"
    drawn = f"self.random.integer(self.{bound})" if whole else drawn
    target = "for cell in range(len(self.value.flat)): self.value.flat[cell]"
    scope: dict[str, Any] = {"__name__": __name__}
    exec(f"def step(self):\n {target if field.dimensions else 'self.value'} = {drawn}", scope)
    body = {"value": writes(*field.dimensions), "random": part(), "step": scope["step"]}
    body |= {bound: size(), "__annotations__": {"value": field.kind, "random": Random}}
    return type("Input", (Stage,), body)
