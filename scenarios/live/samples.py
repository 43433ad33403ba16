"""Summaries of a loop's events over its runs, and a history of them that does not grow."""

from collections.abc import Collection, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from streams import Loop, Random, Step

MEAN, LOW, HIGH, SHOWN = range(4)
"""The rows of a sample: the mean, the 10th and 90th percentiles, and the run that is shown."""
MOST_LINES = 8
"""A table with more cells than this is summarised by the mean of its cells."""
RECENT, OLDER = 240, 360
"""How many of the latest samples are all kept, and how many of the earlier ones."""
BAND_RUNS = 1000


class Sample(NamedTuple):
    """An event after so many `steps`, with a column of `numbers` for each line of each field."""

    steps: int
    numbers: np.ndarray


History = tuple[Sample, ...]


class Sampler:
    """Summarises the events of a loop, of which `first` is one. `columns` locates each field."""

    def __init__(self, loop: Loop, first: Step) -> None:
        inner = (each for _, stage in loop.wiring.bindings() for each in stage.walk())
        drawn = tuple(f"{e.key}." for e in inner if isinstance(getattr(e, "part", None), Random))
        public = [name for name in first.fields if first[name].dtype.kind in "biuf"]
        self.shapes = {name: first[name].shape[1:] for name in public} | {
            name: port.shape
            for name, port in loop.wiring.ports.items()
            if "." in name and name in first and not name.startswith(drawn)
        }
        # Evenly spaced runs could all have the same setting of a design that repeats.
        runs = len(first.run)
        self._banded = np.sort(np.random.default_rng(0).permutation(runs)[:BAND_RUNS])
        self.columns: dict[str, slice] = {}
        self._width = 0
        for name, shape in self.shapes.items():
            lines = 1 if self.is_large(name) else prod(shape)
            self.columns[name] = slice(self._width, self._width + lines)
            self._width += lines

    def is_large(self, name: str) -> bool:
        return prod(self.shapes[name]) > MOST_LINES

    def sample(self, step: Step, row: int, plotted: Collection[str]) -> Sample:
        """Failed runs are left out. A large table is read only if it is `plotted`."""
        sound: slice | np.ndarray = slice(None)
        banded = self._banded
        if failures := step.failures:
            sound = ~np.isin(step.run, [*failures])
            banded = banded[sound[banded]]
        numbers = np.full((4, self._width), np.nan)
        band = np.full((self._width, len(banded)), np.nan)
        with np.errstate(all="ignore"):
            for name, columns in self.columns.items():
                if name in step and (name in plotted or not self.is_large(name)):
                    cells = step[name].reshape(len(step.run), -1)
                    lines = [cells.mean(axis=1)] if self.is_large(name) else cells.T
                    for column, line in enumerate(lines, columns.start):
                        numbers[MEAN, column] = line[sound].sum(dtype=float)
                        numbers[SHOWN, column], band[column] = line[row], line[banded]
            numbers[MEAN] /= len(step.run) - len(failures) or np.nan
        if len(banded):
            band.sort(axis=1)
            numbers[[LOW, HIGH]] = band[:, [outside := len(banded) // 10, -1 - outside]].T
        return Sample(step.t + 1, numbers)

    def lines(self, samples: Sequence[Sample], name: str) -> np.ndarray:
        """A field's numbers by line, row and sample."""
        return np.array([each.numbers[:, self.columns[name]] for each in samples]).T

    def labels(self, name: str) -> list[str]:
        """A name for each of the field's lines, such as `values[0, 2]`."""
        if self.is_large(name):
            return [f"mean of {name}"]
        return [f"{name}{list(cell) or ''}" for cell in np.ndindex(self.shapes[name])]


def extended(history: History, sample: Sample) -> History:
    """The history with the latest sample. Its earlier part is thinned evenly in steps."""
    if history and history[-1].steps == sample.steps:
        history = history[:-1]
    if len(history) >= RECENT + OLDER:
        steps = np.array([each.steps for each in history[: OLDER + 1]])
        crowded = 1 + int(np.argmin(steps[2:] - steps[:-2]))
        history = history[:crowded] + history[crowded + 1 :]
    return (*history, sample)
