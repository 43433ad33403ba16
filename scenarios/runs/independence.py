"""Refuses a graph or a response whose value for one run depends on the other runs in its batch.

The runner cuts batches by the clock and the number of workers, so such a value would mean nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scenarios.command import UsageError
from streams import Part, Step, declarations


def require_own_parameters(together: Sequence[Any], alone: Sequence[Any], row: int) -> None:
    """``alone`` are the stages built for one run of a batch, and ``together`` for all its runs."""
    for many, one in zip(together, alone, strict=False):
        if not (isinstance(many, Part) and type(one) is type(many)):
            continue
        for name in declarations(many):
            value, own = getattr(many, name), getattr(one, name)
            require_own_parameters([value], [own], row)
            if isinstance(value, np.ndarray) and isinstance(own, np.ndarray):
                value = value[[row]] if own.shape == (1, *value.shape[1:]) != value.shape else value
                if not _agree(value, own):
                    raise UsageError(
                        f"the graph gives {type(many).__name__} a {name} that depends on the other "
                        f"runs in its batch, or on chance: one run gets {value!s:.40} in a batch, "
                        f"and {own!s:.40} alone. Compute it from that run's own factors."
                    )


def require_own_response(
    name: str, response: Callable[[Step], Any], values: np.ndarray, last: Step
) -> None:
    """``values`` are the response of the batch's ``last`` step."""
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
    """A matrix product rounds differently for one row than for many."""
    if a.shape != b.shape or a.dtype.kind != "f":
        return np.array_equal(a, b)
    return np.allclose(a, b, rtol=1e-6, atol=1e-9, equal_nan=True)
