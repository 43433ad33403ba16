"""Keeps tiles full while their runs end one by one.

A tile takes as long with one run left as with eighty. So runs from the last tiles move into the
lanes of runs that have ended, and the last tiles are then skipped. Every run goes back to its own
lane before anything else looks at the state.
"""

from collections.abc import Sequence

import numpy as np

from streams.runtime.log_buffers import FlaggedLogBuffer
from streams.runtime.state import State

LEAST_STEPS = 128
LEAST_WORK = 150_000
"""Between two packings, each run takes at least `LEAST_STEPS`, and all runs together this many."""


class Packing:
    """The order of the runs in a state's lanes. The `logs` follow that order."""

    def __init__(self, state: State, logs: Sequence[FlaggedLogBuffer]) -> None:
        self._state, self._logs = state, logs
        self.tiles = state.layout.tiles
        """The runs that have not ended all lie in this many of the first tiles."""
        self._homes = np.arange(self.tiles * state.layout.width)
        """For each lane, the lane in which its run began."""
        for log in logs:
            log.homes = self._homes

    def next_stop(self, t: int) -> int:
        """The step at which to pack again. Long runs can wait longer."""
        return t + max(LEAST_STEPS, LEAST_WORK // (self.tiles * self._state.layout.width), t // 16)

    def pack(self) -> None:
        width = self._state.layout.width
        running = self._state.running_lanes()[: self.tiles * width]
        tiles = -(-int(np.count_nonzero(running)) // width)
        if 0 < tiles < self.tiles:
            self.tiles, edge = tiles, tiles * width
            movers = edge + np.flatnonzero(running[edge:])
            gaps = np.flatnonzero(~running[:edge])[: len(movers)]
            self._move(np.concatenate([movers, gaps]), np.concatenate([gaps, movers]))

    def unpack(self) -> None:
        if self.tiles < self._state.layout.tiles:
            self.tiles = self._state.layout.tiles
            away = np.flatnonzero(self._homes != np.arange(len(self._homes)))
            self._move(away, self._homes[away])

    def _move(self, sources: np.ndarray, targets: np.ndarray) -> None:
        for log in self._logs:
            log.flush()
        self._state.move_lanes(sources, targets)
        self._homes[targets] = self._homes[sources]
