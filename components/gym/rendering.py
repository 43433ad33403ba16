"""Draws a domain's present state, as text or as a picture."""

from collections.abc import Mapping
from math import isqrt
from typing import Any

import numpy as np

from components.domains.grid import GridWorld
from streams import Stage

AGENT = "@"
COLOURS = {
    AGENT: (230, 90, 0),
    "#": (60, 60, 60),
    "G": (60, 170, 90),
    "H": (30, 60, 140),
    **dict.fromkeys(".FS", (235, 235, 235)),
}
OTHER_SYMBOL = (160, 120, 200)
GAUGE = 32
"""The cells across the range of a number."""
SIDE = 256
"""The pixels along a picture's longer side, roughly."""


def symbols(domain: Stage, state: int, states: int) -> np.ndarray:
    """A grid world's map, or else a cell for each state; with the agent on it."""
    if isinstance(domain, GridWorld):
        cells = domain.map.copy()
        cells[*domain.cells[state]] = AGENT
        return cells
    columns = min(states, max(16, isqrt(states)))
    cells = np.full(-(-states // columns) * columns, "#")
    cells[:states] = "."
    cells[state] = AGENT
    return cells.reshape(-1, columns)


def gauges(domain: Any, observation: np.ndarray) -> np.ndarray:
    """A row for each number, with a mark at its place between the domain's `low` and `high`."""
    shares = (observation - domain.low) / np.subtract(domain.high, domain.low)
    places = np.clip(shares * GAUGE, 0, GAUGE - 1).astype(int)
    return np.where(np.arange(GAUGE) == places[:, None], AGENT, ".")


def as_text(cells: np.ndarray) -> str:
    return "".join("".join(row) + "\n" for row in cells)


def as_picture(cells: np.ndarray) -> np.ndarray:
    kinds, index = np.unique(cells, return_inverse=True)
    palette = np.array([COLOURS.get(kind, OTHER_SYMBOL) for kind in kinds], np.uint8)
    return enlarged(palette[index])


def seen_picture(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """The image that the agent sees: in colour if it has three channels, else its last in grey."""
    image = fields["next_observation"].astype(np.uint8)
    return enlarged((image if len(image) == 3 else image[[-1] * 3]).transpose(1, 2, 0))


def enlarged(picture: np.ndarray) -> np.ndarray:
    times = max(SIDE // max(picture.shape[:2]) // 2 * 2, 2)  # video codecs need even sides
    return picture.repeat(times, 0).repeat(times, 1)
