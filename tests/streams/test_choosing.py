"""The choice of a highest score, in a small table and in a large one."""

import numpy as np
import pytest

from streams import Random, Stage, Table, any_best, closed_loop, parameter, part, run, writes


class Best(Stage):
    """The scores begin -∞, ∞, 0, and the one in the `spoilt` cell, if there is one, is NaN."""

    spoilt: int = parameter()
    scores: Table = writes("cells", initial=np.nan)
    chosen: int = writes()
    random: Random = part()

    def step(self):
        for cell in range(len(self.scores)):
            score = -np.inf if cell == 0 else np.inf if cell == 1 else 0.0
            self.scores[cell] = np.nan if cell == self.spoilt else score
        self.chosen = any_best(self.scores, self.random)


@pytest.mark.parametrize("cells", [3, 20])
def test_a_nan_anywhere_fails_its_run_but_infinities_are_ranked(cells):
    best = Best(spoilt=[-1, 0, 1, cells - 1])
    last = run(closed_loop(best, steps=1, sizes={"cells": cells}, on_failure="flag"))
    assert (last.chosen[0], sorted(last.failures)) == (1, [1, 2, 3])
