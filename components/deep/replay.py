"""The replay buffer."""

from math import prod
from typing import Any

import numpy as np
import psutil

from streams import GraphError


class Replay:
    """A ring buffer of transitions for each environment, which stores each frame only once.

    A transition's next frame is in the following slot. So a *stretch*, which is an episode or part
    of one, takes one more slot than it has steps. A stretch can be sampled only after `close`,
    which computes its Monte Carlo returns.

    `capacity` is for each learner, and is divided among that learner's `environments`.
    """

    def __init__(
        self, capacity: int, learners: int, environments: int, shape: tuple[int, ...], dtype: Any
    ) -> None:
        self.slots, self.learners = capacity // environments, learners
        rows = learners * environments
        if self.slots < 4:
            raise GraphError(
                f"A replay capacity of {capacity} is too small for {environments} runs."
            )
        needed = learners * capacity * (prod(shape) * np.dtype(dtype).itemsize + 18)
        if needed > (free := psutil.virtual_memory().available):
            each = f" for each of {learners} learners" if learners > 1 else ""
            raise GraphError(
                f"A replay capacity of {capacity:,}{each} needs {needed / 2**30:,.1f} GiB, and "
                f"{free / 2**30:,.1f} GiB are free. Lower the capacity."
            )
        cells = rows * self.slots
        self.frames = np.zeros((cells, *shape), dtype)
        self.actions = np.zeros(cells, np.int64)
        self.rewards, self.returns = np.zeros(cells, np.float32), np.zeros(cells, np.float32)
        self.terminal, self.ready = np.zeros(cells, bool), np.zeros(cells, bool)
        self.added = 0
        self.written = np.zeros(rows, int)
        self.open = np.zeros(rows, int)
        """The steps in each environment's unfinished stretch."""
        self._rows = np.arange(rows)

    def _cells(self, rows: Any, slots: Any) -> Any:
        return rows * self.slots + slots % self.slots

    def add(self, frame: Any, action: Any, reward: Any, next_frame: Any, terminal: Any) -> None:
        here, after = (self._cells(self._rows, self.written + ahead) for ahead in (0, 1))
        self.frames[here], self.frames[after] = frame, next_frame
        self.actions[here], self.rewards[here], self.terminal[here] = action, reward, terminal
        self.ready[here] = self.ready[after] = False
        self.added += 1
        self.written += 1
        self.open += 1

    def close(self, row: int, future: float, gamma: float) -> None:
        """End an environment's stretch, and compute its returns. `future` is the value after it."""
        cells = self._cells(row, self.written[row] - 1 - np.arange(self.open[row]))
        rewards = self.rewards[cells].tolist()
        self.returns[cells] = [future := reward + gamma * future for reward in rewards]
        self.ready[cells] = True
        self.written[row] += 1
        self.open[row] = 0

    def sample(self, uniform: np.ndarray) -> tuple[np.ndarray, ...]:
        """Frames, actions, rewards, next frames, terminal flags and returns, drawn uniformly.

        `uniform` has a row of random numbers for each learner, two for each transition wanted.
        Each number proposes a slot, and the first proposals that are ready are taken.
        """
        closed = (self.written - self.open).reshape(self.learners, -1)
        reach = closed.max(1, keepdims=True).clip(max=self.slots)
        environment, slots = np.divmod((uniform * reach * closed.shape[1]).astype(int), reach)
        firsts = self._rows[:: closed.shape[1], None]
        proposed = self._cells(firsts + environment, slots)
        ready = self.ready[proposed]
        found = ready.sum(1, keepdims=True)
        # If too few slots are ready, repeat them. If none is, use the newest closed transition.
        ranks = np.arange(uniform.shape[1] // 2) % found.clip(min=1)
        learner = np.arange(self.learners)[:, None]
        cells = proposed[learner, (~ready).argsort(1, kind="stable")[learner, ranks]]
        cells = np.where(found, cells, self._cells(firsts, closed[:, :1] - 2)).ravel()
        after = self.frames.take(self._cells(cells // self.slots, cells + 1), 0)
        before = self.frames.take(cells, 0), self.actions[cells], self.rewards[cells]
        return *before, after, self.terminal[cells], self.returns[cells]
