"""Refuses a graph or a response whose value for one run depends on the other runs in its batch.

The runner sizes its batches by the machine's speed and the number of workers, so such a value
would change from one execution of the study to the next.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scenarios.command import UsageError
from streams import Part, Step, Varying, declarations, parameters


def require_own_parameters(together: Sequence[Any], alone: Sequence[Any], row: int) -> None:
    """Refuse a parameter whose value for a run differs between a batch and that run alone.

    ``together`` are the stages built for the whole batch, and ``alone`` those built for the run in
    ``row``.
    """
    for many, one in zip(together, alone, strict=False):
        if not (isinstance(many, Part) and type(one) is type(many)):
            continue
        for name in declarations(many):
            value, own = getattr(many, name), getattr(one, name)
            require_own_parameters([value], [own], row)
            if isinstance(value, Varying) and isinstance(own, Varying):
                _require_own_schedule(f"the schedule of {name}", value, own, row)
            if isinstance(value, np.ndarray) and isinstance(own, np.ndarray):
                value = value[[row]] if own.shape == (1, *value.shape[1:]) != value.shape else value
                if not _agree(value, own):
                    raise UsageError(
                        f"the graph gives {type(many).__name__} a {name} that depends on the other "
                        f"runs in its batch, or on chance: one run gets {value!s:.40} in a batch, "
                        f"and {own!s:.40} alone. Compute it from that run's own factors."
                    )


def _require_own_schedule(label: str, many: Varying, one: Varying, row: int) -> None:
    (numbers, tables), (own_numbers, own_tables) = many.captured(), one.captured()
    picked = {name: each[[row]] if each.ndim else each for name, each in numbers.items()}
    for name, value in (picked | tables).items():
        own = (own_numbers | own_tables).get(name)
        if isinstance(value, list | tuple):
            is_same = repr(value) == repr(own)
        else:
            is_same = not isinstance(value, np.ndarray) or _agree(value, np.asarray(own))
        if not is_same:
            raise UsageError(
                f"in {label}, {name} depends on the other runs in its batch, or on chance. A "
                "schedule is written for one run: use each factor as one number, as in "
                "lambda t: start / (1 + t), and do not index it or put it in a list."
            )


def require_no_observables(operators: Sequence[Any]) -> None:
    """Refuse a parameter that follows an Observable, whose values arrive at unrepeatable steps."""
    for each in parameters(operators):
        if each.is_observed:
            raise UsageError(
                f"{each.name} follows an Observable, so its runs could not be repeated. Give it a "
                "schedule, such as lambda t: 1 / (1 + t), or replay a record with replaying()."
            )


def require_own_response(
    name: str, response: Callable[[Step], Any], values: np.ndarray, last: Step
) -> None:
    """Refuse a response whose value for a run changes when the other runs are taken away.

    ``values`` is the response computed from the whole batch's ``last`` step.
    """
    for row in {0, len(values) // 2, len(values) - 1} if len(values) > 1 else ():
        try:
            with np.errstate(all="ignore"):
                own = np.asarray(response(last.select_runs(slice(row, row + 1))))
        except Exception:  # such a response cannot be tried on part of a batch
            return
        if own.shape == values[[row]].shape and not _agree(values[[row]], own):
            raise UsageError(
                f"the response {name!r} depends on the other runs in its batch, or on chance: for "
                f"run {last.run[row]} it is {values[row]!s:.40} in a batch, and {own[0]!s:.40} "
                "alone. Compute it from that run's own fields, and compare runs in runs.csv."
            )


def _agree(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two arrays are equal up to rounding, which in a matrix product varies with size."""
    if a.shape != b.shape or a.dtype.kind != "f":
        return np.array_equal(a, b)
    return np.allclose(a, b, rtol=1e-6, atol=1e-9, equal_nan=True)
