"""Operators that copy fields out of a stream, in blocks, and change nothing."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Literal

import numpy as np

from streams.errors import GraphError, suggest
from streams.fields import whole_number
from streams.stage import Operator

Block = dict[str, np.ndarray]
"""Columns of equal length, a row per step and run: `run`, `t`, then the chosen fields."""
Write = Callable[[Block], None]
FirstStep = Callable[[int], int]
"""Takes a run's id, and gives the step from which a resumed loop continues that run."""

_LOG_SPACED = sorted({round(step) - 1 for step in 10 ** np.arange(0, 15, 0.05)})


class Tap(Operator):
    """The base of log sinks. A subclass supplies `open`; events pass through.

    `fields` defaults to every public number written so far, and may name tables and private
    state. `runs` picks run ids. `every=k` takes steps 0, k, 2k, ...; `every="log"` takes twenty
    steps a decade. If such a step is missing from the stream, the next one stands in.
    """

    keeps = False
    """Whether the rows stay in memory, so that the size of a block does not matter."""
    when: str | None = None
    """A flag that chooses the rows in place of `runs` and `every`. Tables cannot then be logged."""

    def __init__(
        self,
        *,
        fields: Iterable[str] | None = None,
        runs: Iterable[int] | None = None,
        every: int | Literal["log"] = 1,
    ) -> None:
        self.fields = None if fields is None else [fields] if isinstance(fields, str) else [*fields]
        if runs is not None and not isinstance(runs, Iterable):
            raise GraphError(f"A log's runs are a list of ids, such as [{runs}] or range({runs}).")
        self.runs = None if runs is None else [whole_number("A run id", r, 0, 2**63) for r in runs]
        self.every = every if every == "log" else whole_number('every, unless "log",', every)

    def open(self) -> AbstractContextManager[Write]:
        """Held for one subscription. It gives the function that takes each block."""
        raise NotImplementedError

    def flush(self) -> None:
        """Called as the loop is saved. A log that holds rows back should write them now."""

    def state_dict(self) -> Any:
        """What a resumed loop needs to continue this log, as plain data; None if it cannot."""

    def reopen(self, start: FirstStep, states: list[Any]) -> AbstractContextManager[Write]:
        """Stands in for `open` in a resumed loop. Logs of this class saved the `states`."""
        return self.open()

    def choose(self, shapes: Mapping[str, tuple[int, ...]]) -> list[str]:
        """The fields to copy, out of those that the stream has at this point."""
        if self.fields is None:
            return [name for name, shape in shapes.items() if not shape and "." not in name]
        chosen = [name for name in dict.fromkeys(self.fields) if name not in ("run", "t")]
        for name in chosen:
            if name not in shapes and (inner := [n for n in shapes if n.startswith(f"{name}.")]):
                raise GraphError(
                    f"{name!r} is not one field, so it cannot be logged here. Log its own, such as "
                    f"{inner[0]!r}. A learner's weights can be logged after an Rx operator: "
                    "closed_loop(...).pipe(ops.map(lambda step: step), log)."
                )
            if name not in shapes:
                raise GraphError(f"There is no field {name!r} to log. {suggest(name, shapes)}")
        return chosen

    def positions(self, ids: np.ndarray) -> np.ndarray:
        """Where the chosen runs stand in the batch."""
        if self.runs is None:
            return np.arange(len(ids))
        if len(missing := np.setdiff1d(self.runs, ids)):
            raise GraphError(f"There is no run {missing[0]} to log among these {len(ids)}.")
        if not self.runs:
            raise GraphError("A log needs at least one run.")
        return np.flatnonzero(np.isin(ids, self.runs))

    def times(self, start: int, count: int) -> np.ndarray:
        """The next `count` chosen steps."""
        if isinstance(self.every, str):
            return np.array(_LOG_SPACED[bisect_left(_LOG_SPACED, start) :][:count])
        first = start + -start % self.every
        return np.arange(first, first + count * self.every, self.every)

    def __repr__(self) -> str:
        chosen = {"fields": self.fields, "runs": self.runs, "every": self.every}
        shown = (f"{key}={value!r}" for key, value in chosen.items() if value not in (None, 1))
        return f"{type(self).__name__}({', '.join(shown)})"
