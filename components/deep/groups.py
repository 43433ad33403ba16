"""Divides the rows of a batch, which are environments, among independent learners."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from components.deep.checkpoints import Stateful
from components.deep.observations import FRAME
from components.deep.state import EachLearner
from streams import GraphError, Neighbours, declarations, option, reads


class Stacked(Stateful):
    """A stage that holds one learner for each group of `environments` consecutive rows.

    Each learner has its own random generator, and its own value of every parameter.
    """

    pools_runs = can_stack = True

    def among(self, neighbours: Neighbours) -> Self:
        """A domain such as `CartPole` gives plain vectors, which count as frames of one pixel."""
        field = str(getattr(self, "next_observation", ""))
        if "height" in neighbours.sizes or not neighbours.has(field):
            return self
        if len(shape := neighbours.cells(field)[1]) != 1:
            return self
        sizes = {name: (int, option(n)) for name, n in zip(FRAME, (*shape, 1, 1), strict=True)}
        names = {"observation", "next_observation"} & declarations(self).keys()
        inputs = {name: (float, reads(*shape, field=getattr(self, name))) for name in sorted(names)}
        return self.redeclared(**sizes, **inputs)

    def start(self) -> None:
        super().start()
        self.environments = self.runs_per_learner
        self._held: dict[str, Any] = {}
        self.learners = len(self.run) // self.environments
        groups = self.run.reshape(self.learners, -1)
        self.generators = EachLearner(map(self.generator, groups))
        if self.learners == 1:
            self.random = self.generators[0]

    def each(self, name: str) -> np.ndarray:
        """A parameter's present value, as a column with a row for each learner."""
        values = np.asarray(self._held.get(name, getattr(self, name)))
        if not values.ndim:
            return np.full((self.learners, 1), values)
        values = values.reshape(self.learners, -1)
        if (values != values[:, :1]).any():
            raise GraphError(
                f"{self.name}: {name} differs among environments that share one learner. For a "
                "learner in each run, put Environments(count) among the stages."
            )
        return values[:, :1]

    def hold_parameters(self, names: Iterable[str]) -> None:
        """Makes `each` keep giving this step's values, for work that waits until `reset`.

        By then a schedule has moved on, and only in the rows that begin an episode.
        """
        self._held = {name: getattr(self, name) for name in names}

    def uniform(self, *shape: int) -> Any:
        """Numbers in [0, 1) of this shape for each learner, each from the learner's own stream."""
        drawn = np.empty((self.learners, *shape))
        for generator, own in zip(self.generators, drawn, strict=True):
            generator.random(out=own)
        return drawn
