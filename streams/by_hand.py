"""One run of some stages, stepped by a caller that owns the loop."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from streams.fields import writes
from streams.graph.feedback import ENDINGS
from streams.graph.wiring import is_compiled
from streams.loop import closed_loop
from streams.runtime.simulation import Simulation
from streams.saving.beginning import Beginning
from streams.saving.checkpoint import Checkpoint
from streams.stage import Stage


class Caller(Stage):
    """Holds the action that the caller gives."""

    action: int = writes()

    def step(self) -> None:
        pass


class ByHand:
    """Compiled stages that take their `action` from `step`, and begin an episode at `reset`.

    A deep copy, or a pickled one, goes on from the same step.
    """

    def __init__(self, *stages: Stage, seed: int = 0) -> None:
        self._open(stages, seed, None)

    def _open(self, stages: tuple[Stage, ...], seed: int, beginning: Beginning | None) -> None:
        loop = closed_loop(Caller(), *stages, runs=1, seed=seed, workers=1)
        self._stages, self._seed = stages, seed
        self.sizes = loop.wiring.sizes
        self._resources = ExitStack()
        self._simulation = Simulation(
            loop.wiring, loop.layout, loop.batch, self._resources, beginning=beginning
        )
        state = self._simulation.state
        self.fields: dict[str, np.ndarray] = {
            name: state.lane(name, 0) for name in loop.wiring.ports if name in state.places
        }
        """The live cells of each field."""
        self.kinds = {name: port.kind for name, port in loop.wiring.ports.items()}
        """The declared type of each field, which its cells may be wider than."""

    def reset(self) -> None:
        self._simulation.restart()
        for name in self.fields.keys() & ENDINGS:
            self.fields[name][...] = 0  # or the next step would begin another episode

    def step(self, action: int) -> None:
        self.fields["action"][...] = action
        self._simulation.advance(self._simulation.t + 1)

    def close(self) -> None:
        self._resources.close()

    def __getstate__(self) -> tuple[Any, ...]:
        if not all(map(is_compiled, self._simulation.wiring.nodes)):
            raise TypeError("A run can be copied only if all of its stages are compiled.")
        return self._stages, self._seed, Checkpoint.of(self._simulation.peek())

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        stages, seed, checkpoint = saved
        self._open(stages, seed, Beginning(checkpoint, {}))
