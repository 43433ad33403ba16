"""Three small worlds with a small reward that is easy to find, and a large one that is hard."""

from typing import Any

import numpy as np

from components.domains.outcomes import Outcomes
from components.domains.tabular import TabularMDP


class RiverSwim(TabularMDP):
    """Six states along a river, with a large reward upstream.

    Strehl and Littman, 2008. Action 0 drifts left with the current, and pays 5 in the leftmost
    state. Action 1 swims right, and moves the agent on only 3 times in 10. In the rightmost state,
    action 1 pays 10,000 whenever it keeps the agent there.
    """

    def __init__(self, **settings: Any) -> None:
        rows = [(s, 0, max(s - 1, 0), 1.0, 5 * (s == 0)) for s in range(6)]
        rows += [(0, 1, 0, 0.7, 0), (0, 1, 1, 0.3, 0), (5, 1, 4, 0.7, 0), (5, 1, 5, 0.3, 10_000)]
        for move, chance in {-1: 0.1, 0: 0.6, 1: 0.3}.items():
            rows += [(s, 1, s + move, chance, 0) for s in range(1, 5)]
        super().__init__(Outcomes(*np.transpose(rows), start=[0, 0.5, 0.5, 0, 0, 0]), **settings)


class SixArms(TabularMDP):
    """A central state, 0, with doors to six rooms.

    Strehl and Littman, 2008. In state 0, action k tries to enter room k + 1, and succeeds with a
    probability from 1 down to 0.01. The harder a room is to enter, the more it pays for staying
    there.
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

    Strens, 2000. Action 0 moves one state forward, and pays 10 in the last state. Action 1 returns
    to the first state, and pays 2. With probability 0.2, an action has the other one's effect.
    """

    def __init__(self, **settings: Any) -> None:
        rows = []
        for action, forward in enumerate((0.8, 0.2)):
            rows += [(s, action, min(s + 1, 4), forward, 10 * (s == 4)) for s in range(5)]
            rows += [(s, action, 0, 1 - forward, 2) for s in range(5)]
        super().__init__(Outcomes(*np.transpose(rows)), **settings)
