"""Random network distillation."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from components.deep.normalizers import Standardize
from components.deep.prediction import PredictionError


class RND(PredictionError):
    """Random network distillation: novelty as the error of f̂, which learns a fixed random f.

        curiosity = β · ½‖f̂(s′) − f(s′)‖²

    Burda et al. (2019).
    """

    def build(self) -> nn.Module:
        return nn.ModuleDict(
            {
                "standardize": Standardize(self.shape),
                "target": self.encode_to(self.dimensions).requires_grad_(False),
                "predictor": self.encode_to(self.dimensions),
            }
        )

    def error(self, *inputs: Any) -> Tensor:
        frames = self.standardized(*inputs)
        targets = self.model.target(frames)
        self._kept.append((frames, targets))
        return self.model.predictor(frames) - targets

    def learn(self, kept: list[Any]) -> None:
        frames, targets = map(torch.cat, zip(*kept, strict=True))
        for batch in self.batches(len(frames)):
            self.descend(mse_loss(self.model.predictor(frames[batch]), targets[batch]))
