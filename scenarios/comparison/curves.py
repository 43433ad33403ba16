"""Records the points of learning curves.

A curve has at most 100 points, so a long run takes no more memory than a short one.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from streams import (
    FOREVER,
    Block,
    FirstStep,
    Stage,
    Step,
    Table,
    Tap,
    Write,
    data,
    memory,
    option,
    reads,
)

POINTS = 100


def curve_times(steps: int, log_time: bool) -> np.ndarray:
    """The numbers of steps, or episodes, after which a curve has a point. The last is ``steps``."""
    if log_time:
        return np.unique(np.geomspace(1, steps, POINTS).round().astype(np.int64))
    return np.unique(-(-steps * np.arange(1, POINTS + 1) // POINTS))


class EpisodeMarks(Stage):
    """Flags the steps at which the number of finished episodes reaches one of the `marks`."""

    count: int = option()
    marks: Table[int] = data("count")
    episodes_ended: int = reads()
    passed: int = memory()
    is_reached: bool = memory()

    def step(self) -> None:
        self.is_reached = self.episodes_ended == self.marks[self.passed]
        self.passed += self.is_reached


class CurveLog(Tap):
    """A log that keeps the values of ``fields`` after each number of steps in ``after``.

    With ``by_episode`` they are numbers of episodes. Put its `operators` at the end of the graph.
    """

    def __init__(
        self, fields: Iterable[str], after: Iterable[int], by_episode: bool = False
    ) -> None:
        super().__init__(fields=[*fields, "episodes_ended"] if by_episode else fields)
        self._after = np.unique([*after, FOREVER + 1])
        self._blocks: list[Block] = []
        self.when = "EpisodeMarks.is_reached" if by_episode else None

    @property
    def operators(self) -> list[Any]:
        marks = [EpisodeMarks(count=len(self._after), marks=self._after)] if self.when else []
        return [*marks, self]

    @contextmanager
    def open(self) -> Iterator[Write]:
        self._blocks = []
        yield self._blocks.append

    def state_dict(self) -> list[Block]:
        return self._blocks

    @contextmanager
    def reopen(self, start: FirstStep, states: list[Any]) -> Iterator[Write]:
        (saved,) = states
        self._blocks = list(saved)
        yield self._blocks.append

    def times(self, start: int, count: int) -> np.ndarray:
        return self._after[self._after.searchsorted(start + 1) :][:count] - 1

    def read(self, field: str, after: np.ndarray, last: Step) -> np.ndarray:
        """The field's values, of shape (runs, times, ...). An ended run keeps its last value."""
        runs, times = len(last.run), len(self._after) - 1
        if not self.when and sum(len(block["t"]) for block in self._blocks) == runs * times:
            column = self._column(field)
            values = column.reshape(times, runs, *column.shape[1:])
        else:
            final = last.steps_taken - 1 if field == "t" else last[field]
            values = np.repeat(final[None], times, axis=0)
            if self._blocks:
                values[self._cells(last.run)] = self._column(field)
        return values[self._after.searchsorted(after)].swapaxes(0, 1)

    def steps(self, after: np.ndarray, last: Step) -> np.ndarray:
        """The steps that each run had taken at those times, of shape (runs, times)."""
        if self.when:
            return self.read("t", after, last) + 1
        return np.minimum(after, last.steps_taken[:, None])

    def _column(self, field: str) -> np.ndarray:
        return np.concatenate([block[field] for block in self._blocks])

    def _cells(self, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of the log, the place of its time and the place of its run."""
        time = self._column("episodes_ended") if self.when else self._column("t") + 1
        order = runs.argsort()
        return self._after.searchsorted(time), order[
            runs.searchsorted(self._column("run"), sorter=order)
        ]


def rates(
    totals: np.ndarray, steps: np.ndarray, per: np.ndarray | None = None, is_length: bool = False
) -> np.ndarray:
    """The rise of running totals per step, from each time to the next: (runs, times, ...).

    With ``per``, it is the rise for each rise of that total, or the whole rise if that has not
    risen. If the result ``is_length`` of an episode and none has ended, it is the number of steps.
    A run that has ended repeats its last rate.
    """
    lengths = np.diff(steps, axis=1, prepend=0)
    stretch = None
    if not lengths.all():
        stretch = np.minimum(np.arange(steps.shape[1]), (lengths > 0).sum(axis=1)[:, None] - 1)
    lengths = lengths.clip(1)
    found = (np.diff(totals, axis=1, prepend=0).T / lengths.T).T
    if per is not None:
        other = np.diff(per, axis=1, prepend=0) / lengths
        whole = lengths.astype(float) if is_length else found * lengths
        found = np.divide(found, other, out=whole, where=other > 0)
    return found if stretch is None else found[np.arange(len(found))[:, None], stretch]
