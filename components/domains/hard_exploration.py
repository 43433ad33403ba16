"""Three small worlds in which a little reward lies near, and a lot lies far."""

from typing import Any

import numpy as np

from components.domains.outcomes import Outcomes
from components.domains.tabular import TabularMDP


class RiverSwim(TabularMDP):
    """Six states in a current.

    Strehl and Littman, 2008. Action 0 drifts left, and pays 5 at that bank. Action 1 swims right
    and mostly fails; holding on at the far bank pays 10,000.
    """

    def __init__(self, **settings: Any) -> None:
        rows = [(s, 0, max(s - 1, 0), 1.0, 5 * (s == 0)) for s in range(6)]
        rows += [(0, 1, 0, 0.7, 0), (0, 1, 1, 0.3, 0), (5, 1, 4, 0.7, 0), (5, 1, 5, 0.3, 10_000)]
        for move, chance in {-1: 0.1, 0: 0.6, 1: 0.3}.items():
            rows += [(s, 1, s + move, chance, 0) for s in range(1, 5)]
        super().__init__(Outcomes(*np.transpose(rows), start=[0, 0.5, 0.5, 0, 0, 0]), **settings)


class SixArms(TabularMDP):
    """A hub, state 0, and six rooms.

    Strehl and Littman, 2008. Action k tries the door of room k + 1. The harder a room is to enter,
    the more it pays to stay.
    """

    def __init__(self, **settings: Any) -> None:
        rows: list[tuple[float, ...]] = []
        doors = zip((1, 0.15, 0.1, 0.05, 0.03, 0.01), (50, 133, 300, 800, 1660, 6000), strict=True)
        for door, (chance, pay) in enumerate(doors):
            room = door + 1
            rows += [(0, door, room, chance, 0), (0, door, 0, 1 - chance, 0)]
            for action in range(6):
                stays = action != 4 if room == 1 else action == door
                rows.append((room, action, room * stays, 1, pay * stays))
        super().__init__(Outcomes(*np.transpose(rows)), **settings)


class Chain(TabularMDP):
    """Five states in a row.

    Strens, 2000. Action 0 advances, and pays 10 in the last state. Action 1 returns to the first,
    and pays 2. One time in five, the other action happens.
    """

    def __init__(self, **settings: Any) -> None:
        rows = []
        for action, forward in enumerate((0.8, 0.2)):
            rows += [(s, action, min(s + 1, 4), forward, 10 * (s == 4)) for s in range(5)]
            rows += [(s, action, 0, 1 - forward, 2) for s in range(5)]
        super().__init__(Outcomes(*np.transpose(rows)), **settings)
