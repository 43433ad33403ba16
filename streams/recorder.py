"""Feeds a log: in blocks from inside a kernel, or event by event."""

from contextlib import ExitStack
from time import monotonic

import numpy as np

from streams.state import State
from streams.step import Step
from streams.tap import Tap, Write
from streams.wiring import Port

BLOCK_CELLS = 2**20
PATIENCE = 0.2
"""Seconds for which rows may wait for their block to fill."""


class Recorder:
    """The buffer that a kernel fills for one log: `[cell, step, column]`, a column per lane.

    `steps` is the length of the run, if nothing but an error can end it sooner.
    """

    def __init__(self, tap: Tap, visible: dict[str, Port], state: State, steps: int = 0) -> None:
        layout, chosen = state.layout, tap.positions(state.ids)
        self.tap, self._ids = tap, state.ids[chosen]
        self._names = tap.choose({name: port.shape for name, port in visible.items()})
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
        self._open(0)

    def _open(self, t: int) -> None:
        times = self.tap.times(t, self._shape[1])
        self.horizon = int(times[-1]) + 1
        """The kernel must stop here, as the buffer is then full."""
        self._times, self._filled, self._opened = np.append(times, -1), 0, monotonic()
        self._buffer = np.empty(self._shape, np.int64)
        self._addresses = [each.ctypes.data for each in (self._buffer, self._times, self._columns)]

    def words(self) -> tuple[int, ...]:
        buffer, times, columns = self._addresses
        _, steps, width = self._shape
        return buffer, times, self._filled, columns, steps * width, width

    def reached(self, t: int, write: Write) -> None:
        """Call when the kernel has run up to step `t`."""
        self._filled = int(self._times[:-1].searchsorted(t))
        is_late = self._filled and not self._patient and monotonic() - self._opened > PATIENCE
        if t == self.horizon or is_late:
            self.flush(write)
            self._open(t)

    def flush(self, write: Write) -> None:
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
        write(block)


class EventRecorder:
    """Makes a block of each chosen event, where Python takes part in every step anyway."""

    def __init__(self, tap: Tap, resources: ExitStack) -> None:
        self.tap, self._resources = tap, resources
        self._names: list[str] | None = None
        self._due = self._seen = 0

    def take(self, event: Step) -> None:
        if self._names is None:
            self._chosen = self.tap.positions(event.run)
            shapes = {name: event[name].shape[1:] for name in event.fields}
            self._names = self.tap.choose(dict.fromkeys(event._names(), ()) | shapes)
            self._write = self._resources.enter_context(self.tap.open())  # only once all is well
        if event.t <= self._seen:  # the stream has started again, or repeats a step
            self._due = self.tap.times(event.t, 1)[0]
        self._seen = event.t
        if event.t >= self._due:
            self._due = self.tap.times(event.t + 1, 1)[0]
            block = {"run": event.run[self._chosen], "t": np.full(len(self._chosen), event.t)}
            self._write(block | {name: event[name][self._chosen] for name in self._names})
