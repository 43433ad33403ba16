"""Puts a checkpoint, first values and frozen tables into a graph whose stages have just started."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.episodes import EPISODE, LENGTH, RUN_END, RUN_ENDED
from streams.graph.faults import REASON_BITS
from streams.graph.feedback import ENDINGS
from streams.graph.freezing import Hold
from streams.runtime.field_store import FieldStore
from streams.runtime.python_segments import BatchSegment
from streams.runtime.state import FAULTS
from streams.saving.archive import plain_copy
from streams.saving.beginning import Beginning
from streams.saving.checkpoint import Checkpoint
from streams.varying import Observed, Replayed


def restore(beginning: Beginning, store: FieldStore, segments: Iterable[Any]) -> None:
    wiring, batch, saved = store.wiring, store.batch, beginning.resume
    values = beginning.resumed_fields(wiring, batch) if saved else {}
    if saved:
        codes = np.array([0, *map(store.state.faults.code, saved.reasons)])
        when, reason = np.divmod(values.pop(FAULTS), 2**REASON_BITS)
        store.state.write(FAULTS, when << REASON_BITS | codes[reason])
    steered = [d.name for d in wiring.drivers() if isinstance(d.varying, Observed | Replayed)]
    for name, each in list(values.items()):
        port = wiring.ports.get(name)
        is_added = port is None and name in (*wiring.expected, *ENDINGS)  # by an Rx operator
        fits = port and (port.shape, np.dtype(port.kind)) == (each.shape[1:], each.dtype)
        if name in steered or not (fits or is_added):
            del values[name]
    values |= beginning.first_values(wiring, batch)
    for name, each in values.items():
        each.setflags(write=False)
        store.assign(name, each)
    for segment in segments:
        if isinstance(segment, BatchSegment):
            state = beginning.first_attributes(segment.binding.key, batch)
            segment.restore(values, plain_copy(state))


def fill_holds(store: FieldStore) -> None:
    """Notes the values that the frozen stages' fields are to keep."""
    for _, stage in store.wiring.bindings():
        if isinstance(stage.part, Hold):
            cells, kept = (stage.members[name].key for name in ("cells", "kept"))
            store.state.write(kept, store.state.snapshot().read(cells))


class Waking:
    """Lets the runs that had finished their episodes go on, when a resumed loop asks for more.

    Each had stopped at its own step. So the loop goes back to the earliest of those steps, and
    every other run counts as ended until the loop reaches the step at which that run had stopped.
    """

    def __init__(self, saved: Checkpoint, store: FieldStore) -> None:
        self._state = state = store.state
        read, limits = state.snapshot().read, store.wiring.slots()
        wanted = next((s.value for s in limits if s.key == f"{RUN_END}.episodes"), None)
        lengths, is_done = read(LENGTH), read(FAULTS) != 0
        if (flags := store.find(RUN_ENDED)) is not None:
            is_done |= flags.astype(bool)
        if wanted is not None:
            if (most := (episodes := read(EPISODE)).max()) > wanted:
                raise GraphError(
                    f"episodes={wanted} is the total, and a run of {saved.label} has had {most}."
                )
            is_done |= episodes == wanted
        state.first_steps = np.where(lengths, lengths, saved.steps)
        self._due = np.where(is_done, 0, state.first_steps)
        self._steps = np.unique(self._due[~is_done])[::-1].tolist()
        state.write(LENGTH, state.first_steps)

    @property
    def next_step(self) -> int | None:
        """The step at which some runs next go on, unless all have."""
        return self._steps[-1] if self._steps else None

    def wake(self) -> None:
        lengths = self._state.snapshot().read(LENGTH)
        self._state.write(LENGTH, np.where(self._due == self._steps.pop(), 0, lengths))
