"""Grid worlds."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from components.arrays import numbers
from components.domains.maps import read_map
from components.domains.outcomes import Outcomes, require_room
from components.domains.tabular import TabularMDP
from streams import GraphError

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)])
"""Up, right, down, left and stay, as changes of row and column."""


class GridWorld(TabularMDP):
    """A world from a text map: `#` wall, `.` or `F` floor, `S` start, `G` goal and `H` hole.

        r = step_reward + rewards[the symbol of the cell reached]

    The cells that are not walls are the states, numbered row by row. Actions 0 to 3 go up, right,
    down and left. With `stay`, there is also an action 4, which stays in place. With probability
    `slip`, a move goes to one side instead.

    `rewards` gives the reward for reaching each symbol, and may define new symbols. G pays 1 unless
    `rewards` says otherwise. Reaching a symbol in `terminal` ends the episode, so those cells have
    the value 0.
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
        side, cost = numbers("slip", slip), numbers("step_reward", step_reward)
        if side.ndim or cost.ndim or not 0 <= side <= 1:
            raise GraphError("GridWorld takes one step_reward, and one slip from 0 to 1.")
        pays, endings = {"G": 1.0} | _pays(rewards), _symbols("terminal", terminal)
        self.map = read_map(text, "".join(dict.fromkeys(["#", *".FSGH", *pays, *endings])))
        """The symbol at each row and column."""
        symbols = self.map[self.map != "#"]
        if not (starts := symbols == "S").any():
            raise GraphError("The map has no start. Mark one cell or more with S.")

        turns = {0: 1 - side, 1: side / 2, 3: side / 2}
        ways = [(a, (a + turn) % 4, p) for a in range(4) for turn, p in turns.items() if p]
        action, move, chance = map(np.array, zip(*ways + [(4, 4, 1)] * bool(stay), strict=True))
        require_room(len(symbols) * len(move))
        reached = _neighbours(self.map != "#")[:, move]
        pay = cost + sum(amount * (symbols == symbol) for symbol, amount in pays.items())
        ends, states = np.isin(symbols, endings), np.arange(len(symbols))[:, None]
        columns = states, action, reached, chance, pay[reached], ends[reached]
        table = Outcomes(*columns, start=starts / starts.sum())
        table.end_in(ends)
        super().__init__(self.furnish(table), **settings)

    def furnish(self, table: Outcomes) -> Outcomes:
        """A hook with which a subclass can change the MDP that the map describes."""
        return table

    @property
    def cells(self) -> np.ndarray:
        """The row and column of each state."""
        return np.argwhere(self.map != "#")

    def marked(self, symbol: str) -> np.ndarray:
        """The states whose cells have this symbol."""
        return np.flatnonzero(self.map[self.map != "#"] == symbol.upper())

    def picture(self, per_state: ArrayLike, wall: float = np.nan) -> np.ndarray:
        """A number for each state, laid out as the map is: a heat map for `imshow`."""
        picture = np.full(self.map.shape, wall, float)
        picture[self.map != "#"] = per_state
        return picture


def _neighbours(is_open: np.ndarray) -> np.ndarray:
    """For each open cell and each of the `MOVES`, the state that the move leads to."""
    walled = np.pad(is_open, 1)
    number, places = walled.cumsum() - 1, np.flatnonzero(walled)[:, None]
    beside = places + MOVES @ (walled.shape[1], 1)
    return number[np.where(walled.ravel()[beside], beside, places)]


def _pays(rewards: Mapping[str, float] | None) -> dict[str, float]:
    given = {} if rewards is None else rewards
    if not isinstance(given, Mapping):
        raise GraphError(f'rewards gives symbols their pay, as in {{"G": 1}}; not {given!r:.60}.')
    symbols = _symbols("The keys of rewards", given)
    amounts = numbers("rewards", [*given.values()])
    if amounts.ndim > 1 or len(set(symbols)) < len(symbols):
        raise GraphError("rewards takes one number for each symbol, whatever its letter case.")
    return dict(zip(symbols, amounts, strict=True))


def _symbols(label: str, given: Any) -> list[str]:
    """The symbols in upper case. A wall, or a character that separates cells, is refused."""
    symbols = [str(each).upper() for each in given] if isinstance(given, Iterable) else [""]
    if any(len(each) != 1 or each.isspace() or each in "#,;\"'\0" for each in symbols):
        raise GraphError(f"{label} must be single symbols of open cells, not {given!r:.60}.")
    return symbols
