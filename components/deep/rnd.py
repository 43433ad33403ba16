"""Random network distillation."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from components.deep.normalizers import RunningStandardize, Standardize
from components.deep.observations import FRAME, newest_grey
from components.deep.prediction import PredictionError
from streams import option, reads


class RND(PredictionError):
    """Random network distillation: novelty as the error in predicting a fixed random network.

        curiosity = β · ½‖f̂(s′) − f(s′)‖²

    Burda et al. (2019). The network f is random and never changes. The network f̂ learns to match
    it, and so has small errors on observations that it has seen often.

    - `variant`: with `"burda"`, the networks get the same input as in that paper. They see only the
      newest frame of a stack, and each pixel is scaled by its running mean and standard deviation.
    """

    variant: str = option("standard", choices=("standard", "burda"))
    observation: NDArray[np.float64] = reads(*FRAME, default=0)

    saved = (*PredictionError.saved, "variant")

    def build(self) -> nn.Module:
        self._sees_one_frame = self.variant == "burda" and self.shape[1:] != (1, 1)
        if self._sees_one_frame:
            self.shape = (1, self.height, self.width)
        scales = RunningStandardize if self.variant == "burda" else Standardize
        return nn.ModuleDict(
            {
                "standardize": scales(self.shape),
                "target": self.encode_to(self.dimensions).requires_grad_(False),
                "predictor": self.encode_to(self.dimensions),
            }
        )

    def inputs(self) -> tuple[Any, ...]:
        if self._sees_one_frame:
            return (newest_grey(self.observation, self.next_observation)[:, None],)
        return super().inputs()

    def error(self, *inputs: Any) -> Tensor:
        frames = self.standardized(*inputs)
        targets = self.model.target(frames)
        self._kept.append((frames, targets))
        return self.model.predictor(frames) - targets

    def learn(self, kept: list[Any]) -> None:
        frames, targets = (torch.stack(each, 1).flatten(0, 1) for each in zip(*kept, strict=True))
        for batch in self.batches(len(frames) // self.learners):
            rows = self.tensor(batch.ravel(), np.int64)
            predicted = self.model.predictor(frames.index_select(0, rows))
            self.descend(mse_loss(predicted, targets.index_select(0, rows)))
