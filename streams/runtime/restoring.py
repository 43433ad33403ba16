"""Puts a checkpoint, first values and frozen tables into a graph whose stages have just started."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.episodes import EPISODE, LENGTH, RUN_END, RUN_ENDED
from streams.graph.faults import FAULTS, REASON_BITS
from streams.graph.feedback import ENDINGS
from streams.graph.freezing import Hold
from streams.graph.wiring import Wiring
from streams.runtime.field_store import FieldStore
from streams.runtime.python_segments import BatchSegment
from streams.runtime.state import State
from streams.saving.archive import plain_copy
from streams.saving.beginning import Beginning
from streams.saving.checkpoint import Checkpoint


def restore(
    beginning: Beginning, saved: Checkpoint | None, store: FieldStore, segments: Iterable[Any]
) -> None:
    """Sets the fields from `saved`, which has a row for each run, and then from `initial`."""
    wiring, batch = store.wiring, store.batch
    values = dict(saved.fields) if saved else {}
    if saved:
        codes = np.array([0, *map(store.state.faults.code, saved.reasons)])
        when, reason = np.divmod(values.pop(FAULTS), 2**REASON_BITS)
        store.state.write(FAULTS, when << REASON_BITS | codes[reason])
    for name, each in list(values.items()):
        port = wiring.ports.get(name)
        is_added = port is None and name in (*wiring.expected, *ENDINGS)  # by an Rx operator
        fits = port and (port.shape, np.dtype(port.kind)) == (each.shape[1:], each.dtype)
        if not (fits or is_added):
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
    """Records the present values of each frozen stage's fields, which it is to keep."""
    for _, stage in store.wiring.bindings():
        if isinstance(stage.part, Hold):
            cells, kept = (stage.members[name].key for name in ("cells", "kept"))
            store.state.write(kept, store.state.snapshot().read(cells))


class Waking:
    """Lets the runs that had finished their episodes go on, when a resumed loop asks for more.

    Each had stopped at its own step. So the loop goes back to the earliest of those steps, and
    every other run counts as ended until the loop reaches the step at which that run had stopped.
    """

    def __init__(self, saved: Checkpoint, wiring: Wiring) -> None:
        is_done = saved[FAULTS] != 0
        if RUN_ENDED in saved:
            is_done |= saved[RUN_ENDED].astype(bool)
        for slot in wiring.slots():
            if slot.key == f"{RUN_END}.episodes":
                is_done |= _has_had(int(slot.value), saved)
        self._first_steps = saved.steps_taken
        self._due = np.where(is_done, 0, self._first_steps)
        self._steps = np.unique(self._due[~is_done])[::-1].tolist()
        if saved.attributes and (self.next_step or saved.steps) < saved.steps:
            raise GraphError(
                f"The runs of {saved.label} ended at different steps, so they cannot go on "
                f"together in the batch stage {min(saved.attributes)}."
            )

    @property
    def next_step(self) -> int | None:
        """The step at which some runs next go on, unless all have."""
        return self._steps[-1] if self._steps else None

    def rest(self, state: State) -> None:
        """Makes every run count as ended, until its step comes."""
        state.first_steps = self._first_steps
        state.write(LENGTH, self._first_steps)

    def wake(self, state: State) -> None:
        """Lets the runs of the `next_step` go on."""
        lengths = state.snapshot().read(LENGTH)
        state.write(LENGTH, np.where(self._due == self._steps.pop(), 0, lengths))


def _has_had(episodes: int, saved: Checkpoint) -> np.ndarray:
    """Flags the runs that have had just so many episodes. Refuses a run that has gone further."""
    finished = saved[EPISODE]
    stops = [saved[name] for name in (*ENDINGS, LENGTH, FAULTS) if name in saved]
    begun = finished + ~np.any(stops, axis=0)
    if begun.max() > episodes:
        raise GraphError(
            f"episodes={episodes} is the total, and a run of {saved.label} has had {begun.max()}."
        )
    return finished == episodes
