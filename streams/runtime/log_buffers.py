"""Gathers the rows of a log, and hands them to its sink in blocks."""

from bisect import bisect_left
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from time import monotonic
from typing import Any

import numpy as np

from streams.compiler.logs import LOG_WORDS, FlaggedFields
from streams.graph.episodes import during_step
from streams.interrupts import uninterrupted
from streams.runtime.state import State
from streams.step import Batch, Step
from streams.tap import Block, Tap, Write

BLOCK_CELLS = 2**20
PATIENCE = 0.2
"""After this many seconds, a block is written even if it is not full."""


class _Closing(ExitStack):
    def __exit__(self, *failure: Any) -> Any:
        with uninterrupted():
            return super().__exit__(*failure)


def opened(tap: Tap, batch: Batch) -> AbstractContextManager[Write]:
    """Opens the log anew, or to go on from where a saved loop left it."""
    resumed = batch.resumed
    states = [state for kind, state in resumed.logs if kind == type(tap).__name__]
    return tap.reopen(resumed.first_step, states) if resumed.steps else tap.open()


class LogBuffer:
    """The way from a running graph to one log.

    Rows collect in a buffer of shape `[cell, step, column]`, with a column for each lane of the
    chosen runs' tiles. A kernel that runs the whole graph fills the buffer itself and then calls
    `reached`. In any other graph, `take` is called at every step.

    `steps` is the length of the run, if nothing but an error can end it sooner. A log that is not
    `buffered` gets each step at once, and can have fields that do not lie in the state.
    """

    def __init__(
        self, tap: Tap, names: list[str], state: State, steps: int = 0, buffered: bool = True
    ) -> None:
        layout, chosen = state.layout, tap.positions(state.ids)
        self.tap, self._names, self._state, self._buffered = tap, names, state, buffered
        self._chosen, self._ids = chosen, state.ids[chosen]
        # Blocks wait here until the log is opened, so that a refused graph touches no file.
        self._waiting = list[Block]()
        self._write: Write = self._waiting.append
        self.places = [layout.places[name] for name in names if buffered]
        self._tiles, tile_of = np.unique(chosen // layout.width, return_inverse=True)
        self._columns = np.full(layout.tiles, -1, np.int64)
        self._columns[self._tiles] = np.arange(len(self._tiles)) * layout.width
        lanes = tile_of * layout.width + chosen % layout.width
        self._lanes = slice(len(lanes)) if lanes[-1] == len(lanes) - 1 else lanes
        cells, columns = sum(place.cells for place in self.places), len(self._tiles) * layout.width
        rows = BLOCK_CELLS // (max(cells, 2) * columns)
        # A log that keeps every row would have to join its blocks, so give it just one.
        self._patient = bool(tap.keeps and steps and isinstance(tap.every, int))
        if self._patient:
            rows = min(steps // int(tap.every) + 1, 256 * rows)
        # An odd number of steps keeps the rows of different fields apart in the processor's cache.
        self._shape = cells, rows | 1, columns
        self.words = np.zeros(len(LOG_WORDS), np.int64)
        """What a kernel must know of the buffer. A kernel puts its own array here."""
        self._filled = self._next = self._seen = self.horizon = 0

    def open(self, resources: ExitStack, batch: Batch) -> None:
        closing = resources.enter_context(_Closing())
        self._write = closing.enter_context(opened(self.tap, batch))
        closing.callback(self.flush)
        while self._waiting:
            self._write(self._waiting.pop(0))

    def renew(self, t: int) -> None:
        """Begins an empty buffer for the chosen steps from `t` on. It is full at `horizon`."""
        _, steps, width = self._shape
        times = self.tap.times(t, steps)
        self.horizon = int(times[-1]) + 1
        self._times, self._filled, self._opened = np.append(times, -1), 0, monotonic()
        self._due, self._buffer = times.data, np.empty(self._shape, np.int64)
        addresses = [each.ctypes.data for each in (self._buffer, self._times, self._columns)]
        self.words[:] = 0, *addresses, steps * width, width

    def reached(self, t: int) -> None:
        """Notes that the buffer holds the rows of all steps before `t`."""
        self.words[0] = self._filled = bisect_left(self._due, t)
        is_late = self._filled and not self._patient and monotonic() - self._opened > PATIENCE
        if t == self.horizon or is_late:
            self.flush()
            self.renew(t)

    def catch_up(self, t: int) -> None:
        """Writes the waiting rows now, in a loop that has taken `t` steps."""
        self.flush()
        if self.horizon:
            self.renew(t)

    def take(self, event: Step) -> None:
        """Logs the event's step, if it is one of the chosen steps."""
        t = event.t
        if t <= self._seen:  # the stream begins, has started again, or repeats a step
            self._next = self.tap.times(t, 1)[0]
        self._seen = t
        if t < self._next:
            return
        if not self._buffered:
            self._next = self.tap.times(t + 1, 1)[0]
            columns = {name: during_step(event, name)[self._chosen] for name in self._names}
            self._deliver(np.array([t]), columns, event._lengths())
            return
        if not self.horizon:
            self.renew(t)
        self._buffer[:, self._filled] = self._state.cells.take(self._sources)
        self.reached(t + 1)
        self._next = self._due[self._filled]

    @cached_property
    def _sources(self) -> np.ndarray:
        """For each `[cell, column]` of the buffer, the index of that cell in the state."""
        rows = [place.offset + cell for place in self.places for cell in range(place.cells)]
        width = self._state.layout.width
        cells = np.ix_(self._tiles, np.array(rows, int), np.arange(width))
        indices = np.ravel_multi_index(cells, self._state.cells.shape)
        return indices.swapaxes(0, 1).reshape(len(rows), self._shape[2])

    @uninterrupted()
    def flush(self) -> None:
        """Writes the rows that are in the buffer."""
        steps, self._filled = self._filled, 0
        if not steps:
            return
        first, columns = 0, {}
        for name, place in zip(self._names, self.places, strict=True):
            cells = self._buffer[first : first + place.cells, :steps, self._lanes].view(place.dtype)
            column = np.moveaxis(cells, 0, -1).reshape(-1, *place.shape)
            with np.errstate(all="ignore"):  # the rows of an ended run may never have been filled
                columns[name] = column.astype(place.kind, copy=False)
            first += place.cells
        self._deliver(self._times[:steps], columns, self._state.snapshot().lengths())

    def _deliver(self, times: np.ndarray, columns: Block, lengths: np.ndarray | None) -> None:
        """Writes the rows of those steps, except for runs that had ended before them."""
        runs = self._ids[None].repeat(len(times), axis=0).ravel()
        block = {"run": runs, "t": times.repeat(len(self._ids)), **columns}
        firsts = self._state.first_steps
        if lengths is not None and ((lengths := lengths[self._chosen]).any() or firsts is not None):
            taken = ((lengths == 0) | (times[:, None] < lengths)).ravel()
            if firsts is not None:
                taken &= (times[:, None] >= firsts[self._chosen]).ravel()
            block = {name: column[taken] for name, column in block.items()}
        if len(block["t"]):
            self._write(block)


class FlaggedLogBuffer(LogBuffer):
    """The buffer of a log that takes a row only where its flag `when` is true.

    Each lane fills its own column of the buffer, at its own pace. A row's first cell is its step.
    """

    def __init__(self, tap: Tap, names: list[str], state: State) -> None:
        super().__init__(tap, names, state)
        self.places = FlaggedFields(self.places, state.places[str(tap.when)])
        cells, _, lanes = self._shape
        # Only the rows that are used take any memory.
        self._shape = cells + 1, min(2**14, 1 + 4 * BLOCK_CELLS // lanes) | 1, lanes
        self._counts = np.zeros(lanes, np.int64)
        self.homes = np.arange(lanes)
        """For each lane, the position in the batch of the run that is in it."""

    def renew(self, t: int) -> None:
        _, self.horizon, lanes = self._shape
        self._buffer, self._opened = np.empty(self._shape, np.int64), monotonic()
        addresses = [each.ctypes.data for each in (self._buffer, self._counts, self._columns)]
        self.words[:] = 0, *addresses, self.horizon * lanes, lanes
        self.horizon += t

    def reached(self, t: int) -> None:
        capacity = self._shape[1]
        if 2 * self._counts.max() > capacity or monotonic() - self._opened > PATIENCE:
            self.flush()
        self.horizon = t + capacity - int(self._counts.max())

    def take(self, event: Step) -> None:
        flagged = event[str(self.tap.when)]
        if np.count_nonzero(flagged):
            if self._state.first_steps is not None:
                flagged = flagged & (self._state.first_steps <= event.t)
            rows = np.flatnonzero(flagged & (event.steps_taken > event.t))
            columns = {name: event[name][rows] for name in self._names}
            if len(rows):
                self._write({"run": event.run[rows], "t": np.full(len(rows), event.t), **columns})

    @uninterrupted()
    def flush(self) -> None:
        counts = np.where(self.homes < len(self._ids), self._counts, 0)  # spare lanes have no rows
        self._counts[:], self._opened = 0, monotonic()
        if counts.any():
            rows, lanes = np.nonzero(np.arange(counts.max())[:, None] < counts)
            times, *cells = self._buffer[:, rows, lanes]
            block = {"run": self._ids[self.homes[lanes]], "t": times}
            for name, place, column in zip(self._names, self.places, cells, strict=True):
                block[name] = column.view(place.dtype).astype(place.kind, copy=False)
            self._write(block)


def log_buffer(
    tap: Tap, names: list[str], state: State, steps: int = 0, buffered: bool = True
) -> LogBuffer:
    """The kind of buffer that suits the log."""
    if tap.when:
        return FlaggedLogBuffer(tap, names, state)
    return LogBuffer(tap, names, state, steps, buffered)
