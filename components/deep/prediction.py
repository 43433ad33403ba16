"""The base class of the signals that reward a network's prediction error."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from components.deep.networks import Neural, by_environment
from components.deep.normalizers import ReturnScale, Standardize
from components.deep.observations import FRAME
from streams import option, parameter, reads, writes


class PredictionError(Neural):
    """Curiosity as β · ½‖error‖², the error of a network that trains as it goes.

    - `normalize`: whether the bonus is divided by the running standard deviation of its discounted
      sum.
    - `dimensions`: the number of features.
    - `rollout`: the number of steps between rounds of training. The bonus is 0 during the first
      rollout, which is used to measure the scales of the observations and the errors.
    - `passes`: the number of epochs of training on each rollout.
    """

    beta: float = parameter(1.0, low=0)
    normalize: bool = option(True)
    dimensions: int = option(32, low=3, high=2**14)
    rollout: int = option(128, low=1)
    passes: int = option(1, low=1)
    next_observation: NDArray[np.float64] = reads(*FRAME)
    curiosity: NDArray[np.float64] = writes()

    saved = (*Neural.saved, "scale")
    model: Any

    def inputs(self) -> tuple[Any, ...]:
        """This step's arguments for `error`, the next observation first."""
        return (self.next_observation,)

    def error(self, *inputs: Any) -> Tensor:
        """Each environment's error in each feature.

        Also append to `_kept` what `learn` will need.
        """
        raise NotImplementedError

    def learn(self, kept: list[Any]) -> None:
        raise NotImplementedError

    def start(self) -> None:
        super().start()
        self.scale = ReturnScale()
        self._first_rollout: list[tuple[Any, ...]] = []
        self._kept: list[Any] = []

    def step(self) -> None:
        if self.scale.count:
            self.curiosity = self._bonus(self.inputs())
            return
        self._first_rollout.append(self.inputs())
        if len(self._first_rollout) == self.rollout:
            steps, self._first_rollout = self._first_rollout, []
            for layer in self.model.children():
                # A pretrained network keeps its own scales.
                if isinstance(layer, Standardize) and not layer.fitted.all():
                    frames = by_environment(np.array([inputs[0] for inputs in steps]))
                    layer.fit(self.tensor(frames).view(-1, *self.shape))
            for inputs in steps:
                self._bonus(inputs)

    def standardized(self, frames: Any) -> Tensor:
        return self.model.standardize(self.tensor(frames).view(-1, *self.shape))

    @np.errstate(invalid="ignore", over="ignore")  # the loop fails a run whose bonus has diverged
    def _bonus(self, inputs: tuple[Any, ...]) -> np.ndarray:
        with torch.no_grad():
            error = self.error(*inputs).cpu().numpy()
        bonus = np.square(error).sum(1, dtype=float) / 2
        if len(self._kept) == self.rollout:
            kept, self._kept = self._kept, []
            for _ in range(self.passes):
                self.learn(kept)
        normalized = self.scale(bonus.reshape(self.learners, -1), self.each("gamma")).ravel()
        return self.beta * (normalized if self.normalize else bonus)
