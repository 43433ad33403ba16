"""Records the points of learning curves.

A curve has at most 100 points, so a long run takes no more memory than a short one.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from streams import FOREVER, Block, Tap, Write

POINTS = 100


def curve_times(steps: int, log_time: bool) -> np.ndarray:
    """The numbers of steps after which a curve has a point. The last is ``steps``."""
    if log_time:
        return np.unique(np.geomspace(1, steps, POINTS).round().astype(np.int64))
    return np.unique(-(-steps * np.arange(1, POINTS + 1) // POINTS))


class CurveLog(Tap):
    """A log that keeps the values of ``fields`` after each number of steps in ``after``."""

    def __init__(self, fields: Iterable[str], after: Iterable[int]) -> None:
        super().__init__(fields=fields)
        self._times = np.unique([*(steps - 1 for steps in after), FOREVER])
        self._blocks: list[Block] = []

    @contextmanager
    def open(self) -> Iterator[Write]:
        self._blocks = []
        yield self._blocks.append

    def state_dict(self) -> list[Block]:
        return self._blocks

    @contextmanager
    def reopen(self, start: int, states: list[Any]) -> Iterator[Write]:
        (saved,) = states
        self._blocks = list(saved)
        yield self._blocks.append

    def times(self, start: int, count: int) -> np.ndarray:
        return self._times[self._times.searchsorted(start) :][:count]

    def read(self, field: str, after: np.ndarray) -> np.ndarray:
        """The field's values, of shape (runs, times, ...)."""
        column = np.concatenate([block[field] for block in self._blocks])
        by_time = column.reshape(len(self._times) - 1, -1, *column.shape[1:])
        return by_time[self._times.searchsorted(after - 1)].swapaxes(0, 1)
