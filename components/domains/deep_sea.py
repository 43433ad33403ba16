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

    `room` adds states that are never reached, up to the number in a sea of that size. Seas with
    the same `room` share their compiled code, which saves time in a sweep over sizes.
    """

    solved: bool = writes()
    episodes_to_solve: int = writes()
    bad_episodes: int = memory()

    def __init__(
        self, size: int = 10, *, mapping_seed: int = 0, room: int = 0, **settings: Any
    ) -> None:
        n = whole_number("DeepSea: size", size, 2)
        room = max(n, whole_number("DeepSea: room", room, 0))
        require_room(2 * room * room)
        random = np.random.default_rng(whole_number("DeepSea: mapping_seed", mapping_seed, 0))
        row, column, action = np.indices((n, n, 2)).reshape(3, -1)
        goes_right = action == random.integers(2, size=(n, n))[row, column]
        reward = goes_right * ((column == n - 1) - 0.01 / n)
        below = (row + 1) * n + np.clip(column + np.where(goes_right, 1, -1), 0, n - 1)
        floor = n * n  # the terminal state
        state, action = np.divmod(np.arange(2 * (room * room + 1)), 2)
        rest = 0, len(state) - len(row)  # the pairs of the terminal state, and of those beyond it
        table = Outcomes(
            state,
            action,
            next_state=np.pad(below.clip(max=floor), rest, constant_values=floor),
            reward=np.pad(reward, rest),
            terminated=np.pad(row == n - 1, rest, constant_values=True),
        )
        super().__init__(table, **settings)

    def step(self) -> None:
        TabularMDP.step(self)
        if self.terminated and not self.solved:
            self.episodes_to_solve += 1
            self.bad_episodes += self.reward <= 0
            self.solved = 10 * self.bad_episodes < 9 * self.episodes_to_solve
