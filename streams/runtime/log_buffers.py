"""Feeds a log: in blocks from inside a kernel, or event by event."""

from bisect import bisect_left
from contextlib import ExitStack
from time import monotonic

import numpy as np

from streams.runtime.state import State
from streams.step import Step
from streams.tap import Block, Tap, Write

BLOCK_CELLS = 2**20
PATIENCE = 0.2
"""Seconds for which rows may wait for their block to fill."""


class Outlet:
    """Takes a log's blocks, and holds them until it is opened. A refused graph touches no file."""

    def __init__(self, tap: Tap) -> None:
        self.tap, self._waiting = tap, list[Block]()
        self.write: Write = self._waiting.append

    def open(self, resources: ExitStack) -> None:
        self.write = resources.enter_context(self.tap.open())
        resources.callback(self.flush)
        while self._waiting:
            self.write(self._waiting.pop(0))

    def flush(self) -> None:
        """Writes any rows that wait for their block to fill."""


class LogBuffer(Outlet):
    """The buffer that a kernel fills for one log: `[cell, step, column]`, a column per lane.

    `steps` is the length of the run, if nothing but an error can end it sooner.
    """

    def __init__(self, tap: Tap, names: list[str], state: State, steps: int = 0) -> None:
        super().__init__(tap)
        layout, chosen = state.layout, tap.positions(state.ids)
        self._names, self._ids = names, state.ids[chosen]
        self.places = [layout.places[name] for name in self._names]
        tiles, tile_of = np.unique(chosen // layout.width, return_inverse=True)
        self._columns = np.full(layout.tiles, -1, np.int64)
        self._columns[tiles] = np.arange(len(tiles)) * layout.width
        lanes = tile_of * layout.width + chosen % layout.width
        self._lanes = slice(len(lanes)) if lanes[-1] == len(lanes) - 1 else lanes
        cells, columns = sum(place.cells for place in self.places), len(tiles) * layout.width
        rows = BLOCK_CELLS // (max(cells, 2) * columns)
        # A log that keeps every row would have to join its blocks, so give it just one.
        self._patient = bool(tap.keeps and steps and isinstance(tap.every, int))
        if self._patient:
            rows = min(steps // int(tap.every) + 1, 256 * rows)
        # An odd number of steps keeps the rows of different fields apart in the processor's cache.
        self._shape = cells, rows | 1, columns

    def begin(self, words: memoryview) -> None:
        """`words` are the log's `LOG_WORDS` in the kernel."""
        self._words = words
        self._renew(0)

    def _renew(self, t: int) -> None:
        _, steps, width = self._shape
        times = self.tap.times(t, steps)
        self.horizon = int(times[-1]) + 1
        """The kernel must stop here, as the buffer is then full."""
        self._times, self._filled, self._opened = np.append(times, -1), 0, monotonic()
        self._due, self._buffer = times.data, np.empty(self._shape, np.int64)
        addresses = [each.ctypes.data for each in (self._buffer, self._times, self._columns)]
        np.asarray(self._words)[:] = 0, *addresses, steps * width, width

    def reached(self, t: int) -> None:
        """Call when the kernel has run up to step `t`."""
        self._words[0] = self._filled = bisect_left(self._due, t)
        is_late = self._filled and not self._patient and monotonic() - self._opened > PATIENCE
        if t == self.horizon or is_late:
            self.flush()
            self._renew(t)

    def flush(self) -> None:
        steps, self._filled = self._filled, 0
        if not steps:
            return
        block = {"run": np.tile(self._ids, steps), "t": self._times[:steps].repeat(len(self._ids))}
        first = 0
        for name, place in zip(self._names, self.places, strict=True):
            cells = self._buffer[first : first + place.cells, :steps, self._lanes].view(place.dtype)
            column = np.moveaxis(cells, 0, -1).reshape(-1, *place.shape)
            block[name] = column.astype(place.kind, copy=False)
            first += place.cells
        self.write(block)


class EventLog(Outlet):
    """Makes a block of each chosen event, for fields that do not lie in compiled memory."""

    def __init__(self, tap: Tap, names: list[str], ids: np.ndarray) -> None:
        super().__init__(tap)
        self._names, self._positions = names, tap.positions(ids)
        self._ids = ids[self._positions]
        self._due = self._seen = 0

    def take(self, event: Step) -> None:
        if event.t <= self._seen:  # the stream has started again, or repeats a step
            self._due = self.tap.following(event.t)
        self._seen = t = event.t
        if t >= self._due:
            self._due = self.tap.following(t + 1)
            block = {"run": self._ids, "t": np.array(t).repeat(len(self._ids))}
            for name in self._names:
                block[name] = event[name] if self.tap.runs is None else event[name][self._positions]
            self.write(block)
