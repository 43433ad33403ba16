"""Chooses how to draw a domain, from the fields that it writes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from components.rendering import cells
from components.rendering.machines import machine

Fields = Mapping[str, np.ndarray]
SIDE = 256
"""The pixels along a picture's longer side, roughly."""


class Scene:
    """Draws one run of a `domain` with so many `states`, from that run's fields."""

    def __init__(self, domain: Any, states: int) -> None:
        self.domain, self.map = domain, cells.map_of(domain, states)

    def text(self, fields: Fields) -> str:
        return cells.as_text(self._cells(fields))

    def picture(
        self, fields: Fields, heat: np.ndarray | None = None, side: int = SIDE
    ) -> np.ndarray:
        """Rows of red, green and blue bytes. With `heat` for each cell, it is always the map."""
        seen = fields.get("next_observation") if heat is None else None
        if seen is not None and seen.ndim == 3:  # in colour if it has three channels, else grey
            channels = seen if len(seen) == 3 else seen[[-1] * 3]
            return _enlarged(channels.transpose(1, 2, 0).astype(np.uint8), side)
        if seen is not None and (drawn := machine(self.domain, seen)) is not None:
            return drawn
        return _enlarged(cells.as_picture(self._cells(fields), heat), side)

    def _cells(self, fields: Fields) -> np.ndarray:
        if "next_state" not in fields and hasattr(self.domain, "low"):
            return cells.gauges(self.domain, fields["next_observation"])
        if "next_state" not in fields:
            return self.map.symbols
        return self.map.with_agent(int(fields["next_state"]))


def _enlarged(picture: np.ndarray, side: int) -> np.ndarray:
    times = max(side // max(picture.shape[:2]) // 2 * 2, 2)  # video codecs need even sides
    return picture.repeat(times, 0).repeat(times, 1)
