"""Runs compiled stages as plain Python, on the same memory, for debugging."""

from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.binding import Binding, Slot
from streams.graph.faults import (
    FAILED,
    SUSPECT,
    swept,
    watched,
)
from streams.runtime.checked_table import CheckedTable
from streams.runtime.state import State


class InterpretedSegment:
    """One stage, with an object for each run whose attributes are that run's cells."""

    def __init__(self, stage: Binding, state: State, flags_errors: bool) -> None:
        """With `flags_errors`, an exception fails its own run, and the other runs go on."""
        self.stage, self.state, self.t, self._flags_errors = stage, state, 0, flags_errors
        checked = [*watched(stage), *swept(stage)]
        self._checked = [(slot, state.faults.diverged(stage, slot)) for slot in checked]
        self._runs = [self._view(stage, index) for index in range(len(state.ids))]

    def start(self) -> int:
        return self._call("start", 0, range(len(self._runs)))

    def reset(self, t: int, starting: np.ndarray) -> int:
        return self._call("reset", t, np.flatnonzero(starting))

    def step(self, t: int) -> int:
        lengths = self.state.snapshot().lengths()
        running = range(len(self._runs)) if lengths is None else np.flatnonzero(lengths == 0)
        return self._call("step", t, running)

    def _call(self, hook: str, t: int, indices: Any) -> int:
        self.state.release()
        self.t = t
        with np.errstate(all="ignore"):
            for index in indices:
                try:
                    getattr(self._runs[index], hook)()
                except Exception as error:
                    error.add_note(f"In {self.stage.key}, run {self.state.ids[index]}, step {t}.")
                    if isinstance(error, GraphError) or not self._flags_errors:
                        raise
                    self._flag(index, self.state.faults.caught(self.stage, error))
        if hook == "step":
            self.state.flag_divergence(self._checked, t)
        return FAILED | SUSPECT

    def _flag(self, index: int, code: int) -> None:
        self.state.flag(np.arange(len(self._runs)) == index, self.t, code)

    def _view(self, binding: Binding, index: int) -> Any:
        body: dict[str, Any] = {"t": property(lambda _: self.t), "__setattr__": _set_declared}
        for name, value in binding.constants.items():
            body[name] = property(lambda _, value=value: value)  # type: ignore[misc]
        for name, member in binding.members.items():
            nested = isinstance(member, Binding)
            body[name] = self._view(member, index) if nested else self._attribute(member, index)  # type: ignore[arg-type]
        return working_copy(binding, body)

    def _attribute(self, slot: Slot, index: int) -> property:
        placed = slot.key in self.state.layout.places
        cells = self.state.lane(slot.key, index) if placed else np.full(slot.shape, slot.value)
        table = CheckedTable(
            cells, slot, lambda fault: self._flag(index, fault(self.state.faults, self.stage))
        )
        if slot.shape:
            return property(lambda _: table, lambda _, value: table.__setitem__(..., value))
        return property(lambda _: table[()], lambda _, value: table.__setitem__((), value))


def working_copy(binding: Binding, body: dict[str, Any]) -> Any:
    """A copy of the bound stage or part, in which `body` takes the place of the declarations."""
    original = type(binding.part)
    copy: Any = object.__new__(type(original.__name__, (original,), body))
    vars(copy).update(vars(binding.part))
    return copy


def _set_declared(part: Any, name: str, value: Any) -> None:
    if not isinstance(getattr(type(part), name, None), property):
        raise GraphError(f"self.{name} is not declared; state needs `{name}: float = memory()`.")
    object.__setattr__(part, name, value)
