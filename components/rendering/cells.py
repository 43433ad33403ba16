"""Draws a domain as rows of cells, in text or in colour."""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from components.domains import hungry_thirsty
from components.domains.deep_sea import DeepSea
from components.domains.grid import GridWorld
from components.domains.pixel_maze import PixelMaze, floor_plan
from components.domains.television import TVGrid
from components.gym.discrete import SteppedGym, TimedMDP

AGENT = "@"
COLOURS = {
    AGENT: (230, 90, 0),
    "#": (60, 60, 60),
    "G": (60, 170, 90),
    "H": (120, 20, 40),
    **dict.fromkeys(".FS", (235, 235, 235)),
}
OTHER_SYMBOL = (160, 120, 200)
SHADES = np.array([(222, 235, 247), (107, 174, 214), (8, 69, 148)])
"""A heat map's colours, from its least number to its greatest."""
GAUGE = 32
"""The cells across the range of a number."""


class Map(NamedTuple):
    """A symbol at each row and column, and each state's cell, counted in reading order."""

    symbols: np.ndarray
    places: np.ndarray

    def with_agent(self, state: int) -> np.ndarray:
        cells = self.symbols.copy()
        cells.flat[self.places[state]] = AGENT
        return cells

    def spread(self, per_state: np.ndarray) -> np.ndarray:
        """A number for each cell, or NaN. In a cell, counts add up, and others are averaged."""
        known, cells = np.isfinite(per_state), self.symbols.size
        totals = np.bincount(self.places[known], per_state[known], cells)
        states = np.bincount(self.places[known], minlength=cells)
        if per_state.dtype.kind == "f":
            totals = totals / states.clip(1)
        return np.where(states, totals, np.nan).reshape(self.symbols.shape)


def map_of(domain: Any, states: int) -> Map:
    """The map of a domain that has one, or else a cell for each state."""
    if isinstance(domain, GridWorld):
        places = np.flatnonzero(domain.map != "#")
        if isinstance(domain, TVGrid):  # its further channels are states after the cells
            places = np.pad(places, (0, states - len(places)), constant_values=places[domain.tv[0]])
        return Map(domain.map, places)
    if isinstance(domain, PixelMaze):
        is_open = floor_plan(domain.layout) >= 0
        return Map(np.where(is_open, ".", "#"), np.flatnonzero(is_open))
    if isinstance(domain, hungry_thirsty.HungryThirsty):
        return Map(np.full((hungry_thirsty.SIDE,) * 2, "."), np.arange(states) // 4)
    # Gymnasium numbers a grid, such as FrozenLake's, row by row.
    is_square = isinstance(domain, DeepSea) or (
        isinstance(domain, SteppedGym | TimedMDP) and isqrt(states) ** 2 == states
    )
    columns = isqrt(states) if is_square else min(states, max(16, isqrt(states)))
    cells = np.full(-(-states // columns) * columns, "#")
    cells[:states] = "."
    return Map(cells.reshape(-1, columns), np.arange(states))


def gauges(domain: Any, observation: np.ndarray) -> np.ndarray:
    """A row for each number, with a mark at its place between the domain's `low` and `high`."""
    shares = (observation - domain.low) / np.subtract(domain.high, domain.low)
    places = np.clip(np.nan_to_num(shares) * GAUGE, 0, GAUGE - 1).astype(int)
    return np.where(np.arange(GAUGE) == places[:, None], AGENT, ".")


def as_text(cells: np.ndarray) -> str:
    return "".join("".join(row) + "\n" for row in cells)


def as_picture(cells: np.ndarray, heat: np.ndarray | None = None) -> np.ndarray:
    """A pixel for each cell. The floor is shaded by `heat`, where that is a number."""
    picture = np.full((*cells.shape, 3), OTHER_SYMBOL, np.uint8)
    for symbol, colour in COLOURS.items():
        picture[cells == symbol] = colour
    if heat is not None and (shaded := np.isin(cells, [*".FS"]) & np.isfinite(heat)).any():
        least, span = np.nanmin(heat), np.nanmax(heat) - np.nanmin(heat)
        shares, stops = (heat[shaded] - least) / (span or 1), np.linspace(0, 1, len(SHADES))
        picture[shaded] = np.transpose([np.interp(shares, stops, each) for each in SHADES.T])
    return picture
