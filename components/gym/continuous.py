"""Environments whose observations are vectors of real numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from components.gym.stepping import GymStage
from streams import GraphError, option, writes


class BoxGym(GymStage):
    """Steps a Gymnasium environment whose observations are a `Box`. Each run has its own copy.

    The stage flattens each observation and writes it to `next_observation`, for a `TileCoder` or
    another encoder to read. Its attributes `low` and `high` are the bounds of the `Box`. The
    environment's actions must be discrete.

    - `environment`: a registered id, or a function or class that makes a new environment.
    - `keywords`: for `gymnasium.make`, or for that function.
    """

    dimensions: int = option(1)
    next_observation: NDArray[np.float64] = writes("dimensions")

    def sizes_for(self, observation_space: Any) -> dict[str, Any]:
        if not hasattr(observation_space, "low"):
            raise GraphError(f"The observation space of {self.label} is not a Box.")
        self.low = observation_space.low.astype(float).ravel()
        self.high = observation_space.high.astype(float).ravel()
        return {"dimensions": len(self.low)}

    def observe(self, index: int, observation: Any) -> None:
        self.next_observation[index] = np.ravel(observation)


def is_continuous(space: Any) -> bool:
    """Whether the space is a `Box` of real numbers."""
    return hasattr(space, "low") and np.issubdtype(space.dtype, np.floating)
