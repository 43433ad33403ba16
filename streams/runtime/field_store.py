"""The present value of every field of a running graph, wherever that value is kept."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.episodes import RUN_ENDED, during_step
from streams.graph.wiring import UPSTREAM, Wiring
from streams.runtime.state import State
from streams.step import Batch, Step

View = tuple[dict[str, Any], list[str]]
"""The fields that an event shows at some position: those in `State`, and those held in Python."""


class FieldStore:
    """Reads and writes fields by name, and makes events of them.

    A field that a compiled stage uses lies in `state`. Other fields are NumPy arrays: in `held` if
    a batch stage declares them, or in `added` if an Rx operator has added them during this step.
    `upstream` is the source's latest event, or None in a closed loop.
    """

    def __init__(self, wiring: Wiring, state: State, batch: Batch, upstream: Step | None) -> None:
        self.wiring, self.state, self.batch, self.upstream = wiring, state, batch, upstream
        self.held: dict[str, np.ndarray] = {}
        self.added: dict[str, np.ndarray] = {}
        self.ended: np.ndarray | None = None
        """A flag for each run that ended before this step, or None while no run has."""
        self._added_before = self.added
        self.inputs = [name for name, port in wiring.ports.items() if port.position == UPSTREAM]

    @cached_property
    def _flags(self) -> dict[str, np.ndarray | None]:
        return {n: self.state.column(n) for n, p in self.wiring.ports.items() if p.kind is bool}

    def view(self, position: int) -> View:
        visible, places = self.wiring.visible(position), self.state.layout.places
        offered = {n: None for n in visible if n in places} | self.wiring.shown()
        return offered, [n for n in visible if n not in places]

    def event(self, view: View, t: int) -> Step:
        """Step `t`, as seen at `view`."""
        offered, held = view
        values = {name: self.held[name] for name in held} | self.added if held or self.added else {}
        t = self.upstream.t if self.upstream else t
        return Step(t, self.batch, values, self.upstream, self.state.snapshot(), offered)

    def find(self, name: str) -> np.ndarray | None:
        """A field's present value, if it has one."""
        if name in self.state.layout.places:
            return self.state.snapshot().read(name)
        if name in self.wiring.expected and name not in self.added:
            slot = self.wiring.expected[name]
            return np.full((len(self.batch.run), *slot.shape), slot.start, slot.kind)
        return self.held.get(name, self.added.get(name))

    def assign(self, name: str, value: np.ndarray) -> None:
        """Sets a field. A run that has ended keeps the value that it had."""
        if self.ended is not None:
            value = self._keeping_ended(name, value, self.ended)
        if name not in self.wiring.ports:
            if name == RUN_ENDED and name not in self.wiring.expected:
                raise GraphError(
                    f"An Rx operator cannot end a run. Write {RUN_ENDED} in a stage or a formula."
                )
            self.added[name] = value
        if name in self.state.layout.places:
            self.state.write(name, value)
        elif name in self.wiring.ports:
            self.held[name] = value

    def _keeping_ended(self, name: str, value: np.ndarray, ended: np.ndarray) -> np.ndarray:
        is_known = name in self.wiring.ports or name in self.state.layout.places
        old = self.find(name) if is_known else self._added_before.get(name)
        if old is None or old.shape != value.shape:
            return value
        value = np.where(ended.reshape(-1, *[1] * (value.ndim - 1)), old, value)
        value.setflags(write=False)
        return value

    def take_inputs(self) -> None:
        """Copies the fields that the stages read from the source's latest event."""
        for name in self.inputs if self.upstream else ():
            self.assign(name, during_step(self.upstream, name))  # type: ignore[arg-type]

    def forget_added(self) -> None:
        """What an Rx operator adds lasts for one step. An input then goes back to its default."""
        for name in self.added.keys() & self.state.layout.places.keys():
            if (slot := self.wiring.expected.get(name)) and slot.value is not None:
                self.assign(name, np.full_like(self.added[name], slot.value, slot.kind))
        self._added_before, self.added = self.added, {}

    def any_of(self, names: Iterable[str]) -> np.ndarray | None:
        """For each run, whether one of these flags is true. It is None if no run has one."""
        found = None
        for name in names:
            flags = self._flags.get(name)
            if flags is None:
                is_sources = (
                    self.upstream and name not in self.wiring.ports and name in self.upstream
                )
                flags = self.upstream[name] if is_sources else self.find(name)  # type: ignore[index]
                flags = None if flags is None else flags.astype(bool)
            if flags is not None and 1 in flags.tobytes():  # the quickest `any` of a few flags
                found = flags.astype(bool) if found is None else found | flags.astype(bool)
        return found
