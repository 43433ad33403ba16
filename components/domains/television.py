"""Worlds with a noisy TV: a place that looks different at every step, whatever the agent does."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from components.domains.grid import GridWorld
from components.domains.outcomes import Outcomes
from components.domains.tabular import TabularMDP
from streams import GraphError, whole_number

MAX_CHANNELS = 1000


class TVMaze(TabularMDP):
    """A path of six states towards a reward, with two traps and a noisy TV.

    After Modirshanechi, 2023. In each of states 0 to 5, one of the three actions moves forward.
    From state 5, that action pays 1 and returns to state 0. States 6 and 7 are the traps. In state
    3, another action leads to the TV, where two actions stay and the third goes back.

    The TV shows one of its `channels` at random at every step. Each channel is a state of its own,
    and the attribute `tv` lists those states.
    """

    def __init__(self, channels: int = 50, **settings: Any) -> None:
        doors = [(6, 1, 0), (2, 1, 7), (6, 2, 3), (8, 4, 6), (4, 7, 5), (7, 5, 0)]
        doors += [(0, 6, 7), (7, 0, 6), (8, 8, 3)]
        state, action = np.indices((9, 3))
        maze = Outcomes(state, action, doors, reward=(state == 5) & (action == 2))
        table, self.tv = with_tv(maze, 8, channels)
        super().__init__(table, **settings)


class TVGrid(GridWorld):
    """A `GridWorld` with a noisy TV, at the one `T` of its map.

    Whenever a step ends on that cell, the TV shows one of its `channels` at random. If the cell is
    next to a wall, the agent can stay and watch by walking into the wall. Each channel is a state,
    and the attribute `tv` lists them: the cell's own state, and then the other channels' states,
    which are numbered after all the cells.
    """

    def __init__(self, text: str | Iterable[str], channels: int = 50, **settings: Any) -> None:
        self.channels, rewards = channels, settings.pop("rewards", None) or {}
        if isinstance(rewards, Mapping) and not rewards.keys() & {"T", "t"}:
            rewards = {"T": 0, **rewards}
        super().__init__(text, rewards=rewards, **settings)

    def furnish(self, table: Outcomes) -> Outcomes:
        if len(places := self.marked("T")) != 1:
            raise GraphError(f"The map needs one T for the TV, and has {len(places)}.")
        table, self.tv = with_tv(table, places[0], self.channels)
        return table

    def picture(self, per_state: ArrayLike, wall: float = np.nan) -> np.ndarray:
        """As `GridWorld.picture`; the TV's cell has the sum over its channels."""
        numbers, cells = np.array(per_state, float), len(self.cells)
        if numbers.size > cells:
            numbers[self.tv[0]] = numbers[self.tv].sum()
            numbers = numbers[:cells]
        return super().picture(numbers, wall)


def with_tv(table: Outcomes, state: int, channels: int) -> tuple[Outcomes, np.ndarray]:
    """The world with `state` split into equally likely channels, and the channels' states."""
    channels = whole_number("channels", channels, high=MAX_CHANNELS)
    tv = np.r_[state, table.states : table.states + channels - 1]

    def split(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Repeat each row whose entry is `state` once for each channel.

        Return the indices of the rows, and the column with the channels' states filled in.
        """
        others, own = np.flatnonzero(column != state), np.flatnonzero(column == state)
        return np.r_[others, own.repeat(channels)], np.r_[column[others], np.tile(tv, len(own))]

    leaving, source = split(table.state)
    arriving, target = split(table.next_state[leaving])
    rows = leaving[arriving]
    chance = table.probability[rows] / np.where(table.next_state[rows] == state, channels, 1)
    start = np.pad(table.start, (0, channels - 1))
    start[tv] = table.start[state] / channels
    columns = table.action[rows], target, chance, table.reward[rows], table.terminated[rows]
    return Outcomes(source[arriving], *columns, start=start), tv
