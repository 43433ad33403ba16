"""Pictures of a loop's events: the agent in its world, over a map of one of its tables."""

from math import nan
from typing import NamedTuple

import numpy as np

from components.rendering.scene import SIDE, Scene
from streams import GraphError, Loop, Stage, Step, Table, memory, reads, suggest

POSITIONS = ("next_state", "next_observation")
MOST_STATES = 2**20


class VisitMap(Stage):
    """The number of steps that have ended in each state."""

    needs_every_step = False  # so a graph without this stage can resume the saved loop
    next_state: int = reads()
    visits: Table[int] = memory("states")

    def step(self) -> None:
        self.visits[self.next_state] += 1


class CuriosityMap(Stage):
    """The curiosity of the latest step that ended in each state."""

    needs_every_step = False
    next_state: int = reads()
    curiosity: float = reads()
    latest: Table = memory("states", initial=nan)

    def step(self) -> None:
        self.latest[self.next_state] = self.curiosity


class Shot(NamedTuple):
    """A picture, and the numbers that its palest and darkest cells stand for, or NaN."""

    picture: np.ndarray
    least: float = nan
    most: float = nan


class Camera:
    """Draws the events of a loop, once its `stages` have been added to the loop's own.

    `layers` names what the agent can be drawn over: each public table that has a row for every
    state, such as `values`, and also `visits` and `curiosity`.
    """

    def __init__(self, loop: Loop) -> None:
        ports, states = loop.wiring.ports, loop.batch.sizes.get("states", 1)
        self._fields = [name for name in POSITIONS if name in ports]
        owners = [ports[name].owner for name in self._fields]
        domain = next((s for s in loop.operators if getattr(s, "name", None) in owners), None)
        has_map = "next_state" in ports and 1 < states <= MOST_STATES
        seen = ports.get("next_observation")
        is_seen = seen is not None and (len(seen.shape) == 3 or hasattr(domain, "low"))
        self.can_draw = has_map or is_seen
        self._scene = Scene(domain, states if has_map else 1)
        self.stages: list[Stage] = []
        self.layers: dict[str, str] = {}
        if not has_map:
            self._fields = [name for name in self._fields if name != "next_state"]
            return
        for name, port in ports.items():
            if "." not in name and port.shape[:1] == (states,) and name not in POSITIONS:
                self.layers[name] = name
        if "visits" not in self.layers:
            self.stages.append(VisitMap())
            self.layers["visits"] = "VisitMap.visits"
        if "curiosity" in ports and not ports["curiosity"].shape:
            self.stages.append(CuriosityMap())
            self.layers["curiosity"] = "CuriosityMap.latest"

    def shot(self, step: Step, row: int = 0, over: str | None = None, side: int = SIDE) -> Shot:
        """The run in this `row` of the event. Counts are shaded by their logarithms."""
        step = step.select_runs(slice(row, row + 1 or None))
        fields = {name: step[name][0] for name in self._fields}
        if over is None:
            return Shot(self._scene.picture(fields, side=side))
        if over not in self.layers:
            raise GraphError(f"There is no map of {over!r}. {suggest(over, self.layers)}")
        table = step[self.layers[over]][0]
        table, are_counts = table.reshape(len(table), -1), table.dtype.kind != "f"
        heat = self._scene.map.spread(table.sum(axis=1) if are_counts else table.max(axis=1))
        shading = np.arcsinh(heat) if are_counts else heat
        ends = np.fmin.reduce(heat, None), np.fmax.reduce(heat, None)
        return Shot(self._scene.picture(fields, shading, side), *ends)
