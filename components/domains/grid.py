"""Grid worlds."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from components.domains.maps import read_map
from components.domains.outcomes import Outcomes
from components.domains.tabular import TabularMDP
from streams import GraphError

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)])
"""Up, right, down, left and stay, as changes of row and column."""


class GridWorld(TabularMDP):
    """A world from a text map: `#` wall, `.` or `F` floor, `S` start, `G` goal and `H` hole.

    The open cells are the states, in reading order. Actions 0 to 3 go up, right, down and left,
    and with `stay`, action 4 stays. With probability `slip` a move goes to one side instead.
    A step pays `step_reward`, plus `rewards[symbol]` of the cell in which it ends: 1 for G unless
    given. `rewards` can add symbols. Those in `terminal` end the episode.
    """

    def __init__(
        self,
        text: str | Iterable[str],
        *,
        rewards: Mapping[str, float] | None = None,
        terminal: str = "GH",
        step_reward: float = 0.0,
        slip: float = 0.0,
        stay: bool = False,
        **settings: Any,
    ) -> None:
        if np.ndim(slip) or np.ndim(step_reward) or not 0 <= slip <= 1:
            raise GraphError("GridWorld takes one step_reward, and one slip from 0 to 1.")
        pays = {"G": 1.0} | {symbol.upper(): pay for symbol, pay in (rewards or {}).items()}
        if any(len(symbol) != 1 for symbol in pays):
            raise GraphError(f"The keys of rewards are single symbols of the map, not {[*pays]}.")
        self.map = read_map(text, "".join(dict.fromkeys(["#", *".FSGH", *pays, *terminal.upper()])))
        """The symbol at each row and column."""
        self.cells = np.argwhere(self.map != "#")
        """The row and column of each state."""
        symbols = self.map[self.map != "#"]
        if not (starts := symbols == "S").any():
            raise GraphError("The map has no start. Mark one cell or more with S.")

        states = np.arange(len(symbols))
        numbered = np.pad(self.picture(states, wall=-1).astype(int), 1, constant_values=-1)
        beside = numbered[tuple((self.cells[:, None] + 1 + MOVES).T)].T
        beside = np.where(beside < 0, states[:, None], beside)
        ways = [(a, a, 1 - slip) for a in range(4)] + [(4, 4, 1.0)] * bool(stay)
        ways += [(a, (a + turn) % 4, slip / 2) for a in range(4) for turn in (1, 3) if slip]
        action, move, chance = map(np.array, zip(*ways, strict=True))
        reached = beside[:, move]
        pay = step_reward + sum(amount * (symbols == symbol) for symbol, amount in pays.items())
        ends = np.isin(symbols, list(terminal.upper()))
        columns = states[:, None], action, reached, chance, np.take(pay, reached), ends[reached]
        super().__init__(Outcomes(*columns, start=starts / starts.sum()), **settings)

    def marked(self, symbol: str) -> np.ndarray:
        """The states whose cells have this symbol."""
        return np.flatnonzero(self.map[self.map != "#"] == symbol.upper())

    def picture(self, per_state: ArrayLike, wall: float = np.nan) -> np.ndarray:
        """A number for each state, laid out as the map is: a heat map for `imshow`."""
        picture = np.full(self.map.shape, wall, float)
        picture[self.map != "#"] = per_state
        return picture
