"""An event of some runs has the numbers that the whole event has for them."""

import tracemalloc

import numpy as np
import pytest
from reactivex import operators as ops

from streams import Stage, Table, closed_loop, parameter, run, writes


class Stripes(Stage):
    """Each cell holds its run's `level` times the number of steps, plus the cell's position."""

    level: float = parameter(0.0)
    total: float = writes()
    small: Table = writes(2, 3)
    large: Table = writes("cells")

    def step(self):
        self.total += self.level
        for cell in range(3):
            self.small[1, cell] = self.large[cell] = self.total + cell


@pytest.mark.parametrize("cells", [20, 5000])
def test_some_runs_of_present_and_past_events(cells):
    loop = closed_loop(Stripes(level=np.arange(19.0)), steps=2, sizes={"cells": cells}, tile=8)
    named = loop.pipe(ops.map(lambda step: step.replace(twice=2 * step.total)))
    for step in run(named.pipe(ops.to_list())):
        for rows in (slice(0, 1), slice(7, 10), slice(-1, None), slice(None, None, -5)):
            some, totals = step.select_runs(rows), (step.t + 1) * np.arange(19.0)[rows]
            assert some.run.tolist() == [*range(19)][rows]
            assert (some.twice == 2 * totals).all()
            assert (some.small[:, 1] == totals[:, None] + [0, 1, 2]).all()
            assert (some.large == step.large[rows]).all()
            assert some.select_runs(slice(-1, None)).total.tolist() == [totals[-1]]


def test_reading_one_run_copies_no_other():
    last = run(closed_loop(Stripes(level=np.arange(19.0)), steps=1, sizes={"cells": 5000}, tile=8))
    tracemalloc.start()
    large = last.select_runs(slice(9, 10)).large
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert large[0, :4].tolist() == [9, 10, 11, 0]
    assert peak < 2 * large.nbytes
