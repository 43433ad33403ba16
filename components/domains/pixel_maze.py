"""Nine rooms in a row, seen as pixels."""

from typing import Any

import numpy as np

from components.domains.time_limit import TimeLimit
from streams import Random, Table, data, option, part, reads, size, writes

SIDE, ROOM, SIGHT, SCREEN = 19, 6, 9, 3
WHITE, REMOTE = 255, 4
DOORS = {
    "rows": ((3, 6), (3, 12), (6, 15), (9, 12), (9, 6), (12, 3), (15, 6), (15, 12)),
    "columns": ((6, 2), (12, 4), (16, 6), (12, 8), (6, 10), (2, 12), (6, 16), (12, 14)),
}


def floor_plan(layout: str = "rows") -> np.ndarray:
    """Each cell's state, numbered row by row, and -1 for a wall."""
    floor = np.ones((SIDE, SIDE), bool)
    floor[::ROOM] = floor[:, ::ROOM] = False
    floor[*np.transpose(DOORS[layout])] = True
    return np.where(floor, floor.cumsum().reshape(floor.shape) - 1, -1)


class PixelMaze(TimeLimit):
    """A winding path through nine 5 × 5 rooms, seen as pixels, with a reward of 1 at its end.

    The observation is an image of the 9 × 9 cells around the agent, beside a 9 × 3 TV screen. Walls
    are white, and each floor cell has a fixed grey. `next_state` is the agent's cell, which a deep
    agent does not see. The actions are up, right, down, left, and pressing the TV's remote control.
    An episode starts in the top left corner, and ends with the reward in the opposite corner.

    - `steps`: the number of steps after which an episode is truncated.
    - `tv`: if true, pressing the remote in the first room shows noise on the screen, and sets
      `on_tv`.
    - `layout`: whether the path winds along the `"rows"` or the `"columns"` of rooms.
    - `texture`: the seed of the floor's greys.
    """

    steps: int = option(200, low=1)
    tv: bool = option(False)
    layout: str = option("rows", choices=tuple(DOORS))
    texture: int = option(0, low=0)
    states: int = size(233)
    actions: int = size(5)
    channels: int = size(1)
    height: int = size(SIGHT)
    width: int = size(SIGHT + SCREEN)
    plan: Table[int] = data(SIDE, SIDE)
    picture: Table[int] = data(SIDE + SIGHT - 1, SIDE + SIGHT - 1)
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    next_observation: Table[np.uint8] = writes("channels", "height", "width")
    terminated: bool = writes()
    on_tv: bool = writes()
    row: int = writes()
    column: int = writes()
    random: Random = part()

    def __init__(self, *, layout: str = "rows", texture: int = 0, **settings: Any) -> None:
        plan = floor_plan(self._fields["layout"].accept("PixelMaze", layout))
        texture = self._fields["texture"].accept("PixelMaze", texture)
        greys = np.random.default_rng(texture).integers(0, 160, plan.shape)
        picture = np.pad(np.where(plan < 0, WHITE, greys), SIGHT // 2, constant_values=WHITE)
        super().__init__(layout=layout, texture=texture, plan=plan, picture=picture, **settings)

    def reset(self) -> None:
        TimeLimit.reset(self)
        self.row, self.column, self.on_tv = 1, 1, False
        self.look()

    def step(self) -> None:
        TimeLimit.step(self)
        row = self.row + (self.action == 2) - (self.action == 0)
        column = self.column + (self.action == 1) - (self.action == 3)
        if self.plan[row, column] >= 0:
            self.row, self.column = row, column
        self.on_tv = self.tv and self.action == REMOTE and max(self.row, self.column) < ROOM
        self.terminated = min(self.row, self.column) == SIDE - 2
        self.reward = 1.0 if self.terminated else 0.0
        self.look()

    def look(self) -> None:
        self.next_state = self.plan[self.row, self.column]
        for y in range(SIGHT):
            for x in range(SIGHT):
                grey = self.picture[self.row + y, self.column + x]
                self.next_observation[0, y, x] = np.uint8(grey)
            for x in range(SIGHT, SIGHT + SCREEN):
                noise = self.random.integer(256) if self.on_tv else 0
                self.next_observation[0, y, x] = np.uint8(noise)
