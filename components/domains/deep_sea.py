"""A test of deep exploration."""

from typing import Any

import numpy as np

from components.domains.outcomes import Outcomes, require_room
from components.domains.tabular import TabularMDP
from streams import memory, whole_number, writes


class DeepSea(TabularMDP):
    """An N × N grid whose treasure is found only by going right N times in a row.

    Osband et al., 2020 (bsuite). The agent starts at the top left and falls one row at each step,
    so an episode has N steps. Going right costs 0.01 / N, and pays 1 more in the last column. Which
    action goes right is drawn once for each cell, from `mapping_seed`. A state is row × N + column.

    An episode is bad if the agent goes left while on the diagonal, which is when it misses the
    treasure. The sea is `solved` once fewer than 90% of the episodes so far have been bad.
    `episodes_to_solve` counts the episodes until then.
    """

    solved: bool = writes()
    episodes_to_solve: int = writes()
    bad_episodes: int = memory()

    def __init__(self, size: int = 10, *, mapping_seed: int = 0, **settings: Any) -> None:
        n = whole_number("DeepSea: size", size, 2)
        require_room(2 * n * n)
        random = np.random.default_rng(whole_number("DeepSea: mapping_seed", mapping_seed, 0))
        row, column, action = np.indices((n, n, 2)).reshape(3, -1)
        goes_right = action == random.integers(2, size=(n, n))[row, column]
        reward = goes_right * ((column == n - 1) - 0.01 / n)
        below = (row + 1) * n + np.clip(column + np.where(goes_right, 1, -1), 0, n - 1)
        floor = n * n  # the terminal state
        table = Outcomes(
            state=np.append(row * n + column, [floor, floor]),
            action=np.append(action, [0, 1]),
            next_state=np.append(below.clip(max=floor), [floor, floor]),
            reward=np.append(reward, [0, 0]),
            terminated=np.append(row == n - 1, [True, True]),
        )
        super().__init__(table, **settings)

    def step(self) -> None:
        TabularMDP.step(self)
        if self.terminated and not self.solved:
            self.episodes_to_solve += 1
            self.bad_episodes += self.reward <= 0
            self.solved = 10 * self.bad_episodes < 9 * self.episodes_to_solve
