"""Saving and loading a large state, against NumPy on the same bytes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measuring import Row, seconds
from streams import Random, Stage, Table, closed_loop, memory, part, run

RUNS, CELLS = 1000, 125_000


class Large(Stage):
    """A megabyte of numbers for each run."""

    table: Table = memory(CELLS, initial=0.5)
    random: Random = part()

    def step(self) -> None:
        self.table[self.random.integer(CELLS)] += 1


def measure() -> Iterator[Row]:
    last = run(closed_loop(Large(), runs=RUNS, steps=100, workers=1))
    table = last["Large.table"]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.npz"), Path(folder, "theirs.npz")
        saving = seconds(lambda: last.save(ours), 3)
        baseline = seconds(lambda: np.savez(theirs, table=table), 3)
        yield Row("Saving 1 GB", saving, baseline, "s", "`np.savez`", at_most=2)
        loading = seconds(lambda: run(closed_loop(Large(), resume=ours, steps=101, workers=1)), 3)
        baseline = seconds(lambda: np.load(theirs)["table"], 3)
        yield Row("Resuming from 1 GB", loading, baseline, "s", "`np.load`", at_most=2)
