"""Runs neighbouring compiled stages as one kernel, on as many threads as pay."""

from collections.abc import Sequence
from concurrent.futures import Executor, wait
from copy import copy
from ctypes import c_void_p
from functools import reduce
from itertools import pairwise
from math import inf
from operator import or_
from typing import Any, Protocol

import numpy as np

from streams.compiler import native
from streams.compiler.kernel import Kernel
from streams.compiler.logs import LOG_WORDS
from streams.compiler.watching import Watch
from streams.graph.binding import Binding
from streams.graph.faults import STUCK
from streams.graph.layout import STARTING_ROW, Place
from streams.runtime.log_buffers import LogBuffer
from streams.runtime.state import State

PARALLEL_WORK = 400_000
"""Cells times steps. Less than this is over before another thread has woken."""
STAY = 4096
"""Steps for which a tile is kept in the processor's cache, though others must wait their turn."""


class Segment(Protocol):
    """A stretch of the graph. Each call returns a status: 0 if all is well."""

    def start(self) -> int: ...

    def reset(self, t: int, starting: np.ndarray) -> int: ...

    def step(self, t: int) -> int: ...


def _loaded(nodes: Sequence[Any], state: State, endings: Sequence[Place]) -> tuple[Any, bool]:
    """The kernel's entry points, and whether it has a `reset`.

    A kernel that the layout has had before is used again, unless its code has changed since.
    """
    names = [node.key if isinstance(node, Binding) else repr(node) for node in nodes]
    key = (*names, *endings, *state.faults._codes)
    watch, faults, loaded = state.layout.kernels.get(key, (None, None, None))
    if watch and watch.holds():
        vars(state.faults).update({name: copy(each) for name, each in faults.items()})
        return loaded
    stages = [node for node in nodes if isinstance(node, Binding)]
    inner = (each for stage in stages for each in stage.walk() if isinstance(each, Binding))
    watch = Watch([(type(each.part), each.constants) for each in inner])
    kernel = Kernel(nodes, state.layout, state.faults, endings)
    loaded = native.load(kernel), any(hook == "reset" for _, hook, _ in kernel.needs.values())
    faults = {name: copy(each) for name, each in vars(state.faults).items()}
    state.layout.kernels[key] = watch, faults, loaded
    return loaded


class KernelSegment:
    def __init__(
        self,
        nodes: Sequence[Binding | LogBuffer],
        state: State,
        threads: Executor | None,
        workers: int,
        endings: Sequence[Place] = (),
    ) -> None:
        self.state, self.threads = state, threads
        self.buffers = [node for node in nodes if isinstance(node, LogBuffer)]
        parts = [node.places if isinstance(node, LogBuffer) else node for node in nodes]
        self._entries, self._resets = _loaded(parts, state, endings)
        self._logs = np.zeros((len(self.buffers), len(LOG_WORDS)), np.int64)
        for buffer, words in zip(self.buffers, self._logs, strict=True):
            buffer.words = words
            buffer.renew(0)
        self._tiles, self._workers = state.layout.tiles, min(workers, state.layout.tiles)
        arrays = [each.ctypes.data for each in (state.cells, state.shared, self._logs)]
        self._jobs = np.array([[0, 0, 0, self._tiles, *arrays]] * (1 + self._workers))
        first, size = self._jobs.ctypes.data, self._jobs.strides[0]
        self._whole, *self._shares = map(c_void_p, range(first, first + self._jobs.nbytes, size))
        self._steps = self._jobs[0].data
        work = min(state.layout.rows, 64) * self._tiles * state.layout.width
        self._parallel_steps = PARALLEL_WORK * self._workers / work if self._workers > 1 else inf
        self._next_tile = self._stop = self._status = 0
        self._starting = state.cells[:, STARTING_ROW]

    def start(self) -> int:
        return self.step(0, 1, "start")

    def reset(self, t: int, starting: np.ndarray) -> int:
        if not self._resets:
            return 0
        self.state.spread(self._starting, starting)
        return self.step(t, 1, "reset")

    def step(self, t: int, count: int = 1, hook: str = "advance") -> int:
        self.state.release()
        if count >= self._parallel_steps:
            return self._share(hook, t, t + count, 0, self._tiles)
        self._steps[0], self._steps[1] = t, t + count
        return self._entries[hook](self._whole)

    def _share(self, hook: str, start: int, stop: int, first: int, last: int) -> int:
        """Runs those steps of those tiles, a part on each thread."""
        entry, workers = self._entries[hook], min(self._workers, last - first)
        edges = [first + (last - first) * worker // workers for worker in range(workers + 1)]
        self._jobs[1 : 1 + workers, :4] = [(start, stop, *part) for part in pairwise(edges)]
        jobs = self._shares[1:workers]
        others = [self.threads.submit(entry, job) for job in jobs] if self.threads else []
        try:
            own = entry(self._shares[0])
            wait(others)
        except BaseException:  # Ctrl-C, of which the other threads know nothing
            with native.stopping():
                wait(others)
            raise
        statuses = [own, *(other.result() for other in others)]
        return max(statuses) if max(statuses) >= STUCK else reduce(or_, statuses)

    def use_tiles(self, count: int) -> None:
        """From now on, steps only so many of the first tiles."""
        self._tiles = self._jobs[0, 3] = count

    def advance(self, t: int, stop: int, budget: int) -> tuple[float, int]:
        """Does about `budget` steps' work towards `stop`, and feeds the logs.

        All tiles have taken `t` steps, and some may be further. Returns the mean, and a status.
        """
        first, tiles = self._next_tile, self._tiles
        if not first:
            if stop > t + budget:
                stop = min(stop, t + max(budget, min(STAY, budget * tiles // self._workers)))
            for buffer in self.buffers:
                stop = min(stop, buffer.horizon)
            self._stop, self._status = stop, 0
        stop = self._stop
        if first or stop > t + budget:
            each = max(1, tiles * budget // ((stop - t) * self._workers))
            last = min(tiles, first + each * self._workers)
            self.state.release()
            status = self._share("advance", t, stop, first, last)
            self._next_tile = last % tiles
            if status < STUCK:  # a failure waits for the other tiles, so that the logs have it
                status = self._status = self._status | status
                if last < tiles:
                    return t + (stop - t) * last / tiles, 0
        else:
            status = self.step(t, stop - t)
        for buffer in self.buffers if status < STUCK else ():
            buffer.reached(stop)
        return stop, status

    @property
    def is_level(self) -> bool:
        """Whether all tiles have taken the same number of steps."""
        return not self._next_tile
