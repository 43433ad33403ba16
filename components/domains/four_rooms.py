"""Four rooms, joined by doors."""

from typing import Any

import numpy as np

from components.domains.grid import GridWorld
from streams import whole_number


class FourRooms(GridWorld):
    """Four square rooms of side `room`, with a door in the middle of each inner wall.

    After Sutton, Precup and Singh, 1999. The start is the top left corner. With `goal`, the
    opposite corner pays 1 and ends the episode. It takes `GridWorld`'s other settings.
    """

    def __init__(self, room: int = 10, *, goal: bool = False, **settings: Any) -> None:
        super().__init__(_map(room, goal), **settings)


def _map(room: int, goal: bool) -> np.ndarray:
    room = whole_number("room", room, low=2, high=500)
    cells = np.full((2 * room + 1, 2 * room + 1), ".")
    doors = [room // 2, room + 1 + room // 2]
    cells[room] = cells[:, room] = "#"
    cells[room, doors] = cells[doors, room] = "."
    cells[0, 0], cells[-1, -1] = "S", "G" if goal else "."
    return cells
