"""The replay buffer."""

from math import prod
from typing import Any

import numpy as np
import psutil

from streams import GraphError


class Replay:
    """A ring of transitions for each run, in which a frame is stored once.

    A slot's next frame is in the slot after it, so a stretch of play takes one more slot than it
    has steps. It can be sampled once it is closed, when its Monte Carlo returns are known.
    """

    def __init__(self, capacity: int, runs: int, shape: tuple[int, ...], dtype: Any) -> None:
        self.slots = capacity // runs
        if self.slots < 4:
            raise GraphError(f"A replay capacity of {capacity} is too small for {runs} runs.")
        needed = capacity * (prod(shape) * np.dtype(dtype).itemsize + 18)
        if needed > (free := psutil.virtual_memory().available):
            raise GraphError(
                f"A replay capacity of {capacity:,} needs {needed / 2**30:,.1f} GiB, and "
                f"{free / 2**30:,.1f} GiB are free. Lower the capacity."
            )
        ring = (runs, self.slots)
        self.frames = np.zeros((*ring, *shape), dtype)
        self.actions = np.zeros(ring, np.int64)
        self.rewards, self.returns = np.zeros(ring, np.float32), np.zeros(ring, np.float32)
        self.terminal, self.ready = np.zeros(ring, bool), np.zeros(ring, bool)
        self.written = np.zeros(runs, int)
        self.open = np.zeros(runs, int)
        """The steps in each run's unfinished stretch."""
        self.has_samples = False
        self._runs = np.arange(runs)

    def add(self, frame: Any, action: Any, reward: Any, next_frame: Any, terminal: Any) -> None:
        here, after = ((self._runs, (self.written + ahead) % self.slots) for ahead in (0, 1))
        self.frames[here], self.frames[after] = frame, next_frame
        self.actions[here], self.rewards[here], self.terminal[here] = action, reward, terminal
        self.ready[here] = self.ready[after] = False
        self.written += 1
        self.open += 1

    def close(self, run: int, future: float, gamma: float) -> None:
        """Ends a run's stretch, after which it expects the return `future`."""
        slots = (self.written[run] - 1 - np.arange(self.open[run])) % self.slots
        rewards = self.rewards[run, slots].tolist()
        self.returns[run, slots] = [future := reward + gamma * future for reward in rewards]
        self.ready[run, slots] = self.has_samples = True
        self.written[run] += 1
        self.open[run] = 0

    def sample(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Frames, actions, rewards, next frames, terminal flags and returns, drawn uniformly."""
        limits = len(self._runs), min(self.slots, self.written.max())
        found = np.zeros((0, 2), int)
        while len(found) < count:
            drawn = random.integers(limits, size=(2 * count, 2))
            found = np.concatenate([found, drawn[self.ready[*drawn.T]]])
        runs, slots = here = tuple(found[:count].T)
        after = self.frames[runs, (slots + 1) % self.slots]
        before = self.frames[here], self.actions[here], self.rewards[here]
        return *before, after, self.terminal[here], self.returns[here]
