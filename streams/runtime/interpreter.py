"""Runs compiled stages as plain Python, on the same memory, for debugging."""

from collections.abc import Callable
from math import isfinite, isinf
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.binding import Binding, Slot
from streams.graph.faults import (
    FAILED,
    SUSPECT,
    Faults,
    checked_on_write,
    may_be_infinite,
    swept,
    watched,
)
from streams.runtime.state import State
from streams.table import Table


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
        table = _Cells(
            cells, slot, lambda fault: self._flag(index, fault(self.state.faults, self.stage))
        )
        if slot.shape:
            return property(lambda _: table)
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


class _Cells(Table[Any]):
    def __init__(self, cells: np.ndarray, slot: Slot, flag: Callable[[Any], None]) -> None:
        self._cells, self._slot, self._flag, self.shape = cells, slot, flag, cells.shape

    @property
    def flat(self) -> "_Cells":  # type: ignore[override]
        return _Cells(self._cells.reshape(-1, copy=False), self._slot, self._flag)

    def _clamped(self, index: Any) -> tuple[int, ...]:
        given = [
            np.int64(each) if isinstance(each, bool | np.bool_) else each
            for each in (index if isinstance(index, tuple) else (index,))
        ]
        clamped: list[Any] = [
            each if 0 <= each < self.shape[axis] else 0 for axis, each in enumerate(given)
        ]
        if clamped != given:
            self._flag(Faults.outside)
        return tuple(clamped)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        found = self._cells[self._clamped(index)]
        if isinstance(found, np.ndarray):
            return _Cells(found, self._slot, self._flag)
        kind = self._slot.kind if self._slot.shape else self._slot.field.kind
        if kind is np.uint64:
            return kind(found)
        return {"b": bool, "f": float}.get(np.dtype(kind).kind, int)(found)

    def __setitem__(self, index: Any, value: Any) -> None:
        slot = self._slot
        if not slot.writable:
            raise GraphError(f"{slot.key} cannot be assigned: only writes() and memory() can.")
        given = "i" if type(value) is int else np.asarray(value).dtype.kind
        held = np.dtype(slot.kind).kind
        if given == "c":
            raise ValueError(f"{slot.key} cannot hold the complex number {value}.")
        if given not in {"b": "b", "f": "biuf"}.get(held, "biu"):
            raise GraphError(f"{slot.key} holds {slot.kind.__name__}, and cannot take {value!r}.")
        # NumPy raises if an integer of Python's does not fit.
        value = slot.kind(int(value) if held in "iu" else value)
        self._cells[self._clamped(index)] = value
        is_allowed = isfinite(value) or (isinf(value) and may_be_infinite(slot))
        if not is_allowed and checked_on_write(slot):
            self._flag(Faults.diverged)

    def __repr__(self) -> str:
        return f"Table({self._cells.tolist()})"
