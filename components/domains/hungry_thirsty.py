"""The world in which Singh, Lewis and Barto (2009) search for a reward."""

import numpy as np

from components.domains.grid import MOVES
from streams import Random, Stage, memory, parameter, part, reads, size, writes

SIDE = 6
EAT, DRINK = 4, 5
CORNERS = (0, SIDE - 1, SIDE * (SIDE - 1), SIDE * SIDE - 1)


def _moved(cell: int, action: int) -> int:
    """The cell that an action leads to.

    One wall runs between rows 2 and 3, with a door in the last column. Another runs between columns
    2 and 3, with doors in rows 0 and 4.
    """
    row, column = divmod(cell, SIDE)
    to_row, to_column = np.clip(MOVES[min(action, EAT)] + (row, column), 0, SIDE - 1)
    walled = ({row, to_row} == {2, 3} and column != 5) or (
        {column, to_column} == {2, 3} and row not in (0, 4)
    )
    return cell if walled else SIDE * to_row + to_column


_MOVED = np.array([[_moved(cell, action) for action in range(6)] for cell in range(SIDE * SIDE)])


class HungryThirsty(Stage):
    """A 6 × 6 grid of four rooms. Each run has food in one corner, and water in another.

        state = 4 × cell + 2 × fed + thirsty

    Singh, Lewis and Barto, 2009. Actions 0 to 3 go up, right, down and left; 4 eats and 5 drinks.
    If the agent eats at the food while it is not thirsty, it is `fed` for one step, which pays 1.
    The return is therefore what the paper calls fitness. On each step without a drink, the agent
    becomes `thirsty` with probability `thirst`, and it stays thirsty until it drinks.
    """

    thirst: float = parameter(0.1, low=0, high=1)
    states: int = size(4 * SIDE * SIDE)
    actions: int = size(6)
    state: int = reads()
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    fed: bool = writes()
    thirsty: bool = writes()
    world: int = writes()
    """Which of the twelve placements of food and water this run has."""
    food: int = memory()
    water: int = memory()
    random: Random = part()

    def start(self) -> None:
        self.world = self.random.integer(12)
        corner, further = divmod(self.world, 3)
        self.food, self.water = CORNERS[corner], CORNERS[(corner + 1 + further) % 4]

    def reset(self) -> None:
        self.fed = self.thirsty = False
        self.next_state = 4 * self.random.integer(SIDE * SIDE)

    def step(self) -> None:
        cell, action = self.state >> 2, self.action
        if not 0 <= action < self.actions:
            raise IndexError("There is no such action.")
        self.fed = (action == EAT) & (cell == self.food) & (not self.thirsty)
        drinks = (action == DRINK) & (cell == self.water)
        self.thirsty = (self.thirsty | (self.random.uniform() < self.thirst)) & (not drinks)
        self.next_state = 4 * _MOVED[cell, action] + 2 * self.fed + self.thirsty
        self.reward = 1.0 if self.fed else 0.0


class ConditionReward(Stage):
    """An internal reward with a value for each of `HungryThirsty`'s four conditions.

        drive = the parameter named after the condition

    Singh, Lewis and Barto, 2009. The defaults pay 1 when fed, which is the domain's own reward.
    """

    hungry_thirsty: float = parameter(0.0)
    hungry_quenched: float = parameter(0.0)
    fed_thirsty: float = parameter(1.0)
    fed_quenched: float = parameter(1.0)
    fed: bool = reads()
    thirsty: bool = reads()
    drive: float = writes()

    def step(self) -> None:
        if self.fed:
            self.drive = self.fed_thirsty if self.thirsty else self.fed_quenched
        else:
            self.drive = self.hungry_thirsty if self.thirsty else self.hungry_quenched
