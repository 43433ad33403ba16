"""What a parameter can be besides a number: a schedule, a field, or an Observable."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, Self

import numpy as np
from reactivex import Observable

from streams.captures import captures, indexed, takes_powers
from streams.errors import GraphError

CLOCKS = ("t", "episode")


class Varying:
    """A parameter's setting, if its value can change during a run.

    Code that looks at a parameter while the graph is wired finds one of these in place of the
    numbers. It counts as true, so `np.any(self.gamma)` asks whether γ can ever be other than 0.
    """

    def captured(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What a schedule takes from outside, by name: its numbers, and then all else."""
        return {}, {}

    def __deepcopy__(self, memo: Any) -> Self:
        return self


@dataclass(frozen=True, eq=False, repr=False)
class Schedule(Varying):
    """A function of the `clocks`, with the values that it captured when the stage was made."""

    function: FunctionType
    clocks: tuple[str, ...]
    numbers: dict[str, np.ndarray]
    """Each is one number, or one per run. They are not compiled in."""
    fixed: dict[str, Any]

    def captured(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.numbers, self.fixed

    def __repr__(self) -> str:
        name = self.function.__name__.replace("<lambda>", "function")
        shown = [f"{n}={v:g}" if not v.ndim else f"{n}=<per run>" for n, v in self.numbers.items()]
        return f"<{name}({', '.join([*self.clocks, *shown])})>"


@dataclass(frozen=True, eq=False, repr=False)
class Followed(Varying):
    """The value of a field."""

    field: str

    def __repr__(self) -> str:
        return repr(self.field)


@dataclass(frozen=True, eq=False, repr=False)
class Observed(Varying):
    """The latest value of an Observable."""

    source: Observable[Any]
    is_shared: bool = False
    """Whether each value is one number for all runs, so that it can lie with the constants."""

    def __repr__(self) -> str:
        return f"<{type(self.source).__name__}>"


@dataclass(frozen=True, eq=False, repr=False)
class Replayed(Varying):
    """The values that an Observable once gave, each after the step from which it applied."""

    changes: tuple[tuple[int, np.ndarray], ...]

    def __repr__(self) -> str:
        return f"<{len(self.changes)} recorded values>"


def for_all_runs(source: Observable[Any]) -> Observed:
    """A parameter's setting from an Observable whose every value is one number for all the runs.

    What depends only on such parameters is worked out once for many runs, as it is for constants.
    """
    if not isinstance(source, Observable):
        raise GraphError(f"for_all_runs takes an Observable, not {source!r:.60}.")
    return Observed(source, is_shared=True)


def as_varying(label: str, setting: Any) -> Varying | None:
    """The setting of the parameter `label`, unless it is meant as numbers."""
    if isinstance(setting, Varying):
        return setting
    if isinstance(setting, Observable):
        return Observed(setting)
    if isinstance(setting, str):
        return Followed(setting) if setting and not _is_numeral(setting) else None
    return _schedule(label, setting) if callable(setting) else None


def _is_numeral(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _schedule(label: str, given: Callable[..., Any]) -> Schedule:
    call = given if isinstance(given, partial) else partial(given)
    function = getattr(call.func, "py_func", call.func)  # numba's decorator keeps it there
    if not isinstance(function, FunctionType):
        raise GraphError(
            f"{label} cannot follow {given!r:.60}. A schedule is a plain function, such as "
            "lambda t: 1 / (1 + t)."
        )
    signature = inspect.signature(function, follow_wrapped=False)
    bound = signature.bind_partial(*call.args, **call.keywords).arguments
    clocks = tuple(name for name in signature.parameters if name in CLOCKS and name not in bound)
    values = {n: v for n, v in (captures(function) | bound).items() if n not in clocks}
    if not clocks or signature.parameters.keys() - {*clocks, *values}:
        raise GraphError(
            f"{label} is a function of {signature}. A schedule's argument must be called t or "
            "episode, as in lambda t: 1 / (1 + t), and any other argument needs a default."
        )
    code = function.__code__
    for name in {*code.co_freevars} - values.keys():
        raise GraphError(f"{label} uses {name}, which has no value yet. Assign it first.")
    tables, kinds = indexed(code), "f" if takes_powers(code) else "fi"
    numbers = {}
    for name, value in values.items():
        if name in tables or not isinstance(value, int | float | np.generic | np.ndarray):
            continue
        array = np.array(value)
        is_per_run = array.ndim == 1 and array.dtype.kind in "biuf"
        if is_per_run or (not array.ndim and array.dtype.kind in kinds and np.isfinite(array)):
            numbers[name] = array
    fixed = {name: value for name, value in values.items() if name not in numbers}
    return Schedule(function, clocks, numbers, fixed)
