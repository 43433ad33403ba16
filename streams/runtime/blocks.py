"""Steps a graph through blocks of live events, with time moving inside the kernel."""

from collections.abc import Mapping

import numpy as np

from streams.errors import GraphError
from streams.inputs.columns import NUMERIC
from streams.inputs.players import LEAST_ROWS, players
from streams.runtime.simulation import Simulation
from streams.stage import Stage


class BlockPlayer:
    """Its `stages` open a loop. They play a ring of rows, into which each block is copied."""

    def __init__(self, first: Mapping[str, np.ndarray]) -> None:
        numeric = {name: values[:1] for name, values in first.items() if _is_played(name, values)}
        self.stages: list[Stage] = players(numeric)
        self._rings = {stage._settings["value"]: stage._settings["column"] for stage in self.stages}

    def play(self, simulation: Simulation, columns: Mapping[str, np.ndarray], rows: int) -> None:
        """Takes a step for each row."""
        self._require_fit(columns, simulation.t)
        done = 0
        while done < rows and not simulation.is_over:
            at = simulation.t % LEAST_ROWS
            count = min(rows - done, LEAST_ROWS - at)
            for name, ring in self._rings.items():
                ring[at : at + count] = columns[name][done : done + count]
            stop = simulation.t + count
            while simulation.t < stop and not simulation.is_over:
                simulation.advance(stop, count)
            done += count
        simulation.flush_logs()

    def _require_fit(self, columns: Mapping[str, np.ndarray], t: int) -> None:
        for name, values in columns.items():
            ring = self._rings.get(name)
            if ring is None and _is_played(name, values):
                raise GraphError(
                    f"Event {t} has the field {name!r}, but the first event lacked it. Give it in "
                    "every event."
                )
            if ring is not None and not (
                values.shape[1:] == ring.shape[1:]
                and (values.dtype == ring.dtype or np.can_cast(values.dtype, ring.dtype))
            ):
                raise GraphError(f"From event {t} on, {name!r} has another type or shape.")
        for name in self._rings.keys() - columns.keys():
            raise GraphError(f"Event {t} lacks the field {name!r}. Give it in every event.")


def _is_played(name: str, values: np.ndarray) -> bool:
    return values.dtype.kind in NUMERIC and "." not in name
