"""Runs neighbouring compiled stages as one kernel, on as many threads as pay."""

from collections.abc import Sequence
from concurrent.futures import Executor, wait
from ctypes import c_int64, c_void_p
from functools import partial
from itertools import pairwise
from math import inf
from typing import Protocol

import numpy as np

from streams.binding import Binding
from streams.compiler import native
from streams.compiler.kernel import RECORDING_WORDS, Kernel
from streams.layout import STARTING_ROW, Place
from streams.recorder import Recorder
from streams.state import State

PARALLEL_WORK = 400_000
"""Cells times steps. Less than this is over before another thread has woken."""


class Segment(Protocol):
    """A stretch of the graph. Each call returns whether a run may have failed."""

    def start(self) -> object: ...

    def reset(self, t: int, starting: np.ndarray) -> object: ...

    def step(self, t: int) -> object: ...


class Fused:
    def __init__(
        self,
        nodes: Sequence[Binding | Recorder],
        state: State,
        threads: Executor,
        workers: int,
        endings: Sequence[Place] = (),
    ) -> None:
        self.state, self.threads = state, threads
        self.recorders = [node for node in nodes if isinstance(node, Recorder)]
        parts = [node.places if isinstance(node, Recorder) else node for node in nodes]
        self.kernel = Kernel(parts, state.layout, state.faults, endings)
        self._entries = native.load(self.kernel)
        self._logs = np.zeros((len(self.recorders), len(RECORDING_WORDS)), np.int64)
        self._arrays = [
            c_void_p(each.ctypes.data) for each in (state.cells, state.shared, self._logs)
        ]
        self._tiles = state.layout.tiles
        self._workers = min(workers, self._tiles)
        work = min(state.layout.rows, 64) * self._tiles * state.layout.width
        self._parallel_steps = PARALLEL_WORK * self._workers / work if self._workers > 1 else inf
        # Arguments that are already C values halve the cost of a call.
        self._start, self._stop = c_int64(), c_int64()
        self._whole = *self._arrays, c_int64(0), c_int64(self._tiles), self._start, self._stop
        self._advance = partial(self._entries["advance"], *self._whole)
        self._resets = any(hook == "reset" for _, hook in self.kernel.needs.values())
        self._starting = state.cells[:, STARTING_ROW]

    def start(self) -> int:
        return self._call("start", 0, 1)

    def reset(self, t: int, starting: np.ndarray) -> int:
        if not self._resets:
            return 0
        self.state.spread(self._starting, starting)
        return self._call("reset", t, t + 1)

    def step(self, t: int) -> int:
        if self._parallel_steps <= 1:
            return self._call("advance", t, t + 1)
        self.state.release()
        self._start.value, self._stop.value = t, t + 1
        return self._advance()

    def advance(self, start: int, stop: int) -> int:
        for number, recorder in enumerate(self.recorders):
            self._logs[number] = recorder.words()
        return self._call("advance", start, stop)

    def _call(self, name: str, start: int, stop: int) -> int:
        self.state.release()
        entry = self._entries[name]
        if stop - start < self._parallel_steps:
            self._start.value, self._stop.value = start, stop
            return entry(*self._whole)
        edges = [self._tiles * worker // self._workers for worker in range(self._workers + 1)]
        own, *shares = pairwise(edges)
        others = [self.threads.submit(entry, *self._arrays, *s, start, stop) for s in shares]
        try:
            failed = entry(*self._arrays, *own, start, stop)
        finally:
            wait(others)
        return max(failed, *(other.result() for other in others))
