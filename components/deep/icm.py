"""The intrinsic curiosity module."""

from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from components.deep.forward_model import ForwardModel
from components.deep.networks import convolutions, encoder_kind
from streams import option

AUTHORS_GAIN, AUTHORS_NORM = 200, 40
"""The authors multiply their loss by 10 and by a rollout's 20 steps, and clip its gradient."""


class ICM(ForwardModel):
    """The intrinsic curiosity module: a `ForwardModel` on the features of an inverse model.

        curiosity = β · ½‖φ̂(s′ | φ(s), a) − φ(s′)‖², where φ learns to tell a from φ(s) and φ(s′)

    Pathak et al. (2017).

    - `features`: always those of the inverse model.
    - `variant`: `"pathak"` is the authors' own model. Its φ is the raw output of the
      convolutions, on pixels scaled from 0 to 1, and is not normalised to a fixed length. Its
      forward model has one hidden layer, and the forward loss also trains φ.
    """

    features: str = option("inverse", choices=("inverse",))
    variant: str = option("standard", choices=("standard", "pathak"))

    saved = (*ForwardModel.saved, "variant")

    def build(self) -> nn.Module:
        if self.variant == "standard":
            return super().build()
        kind = encoder_kind(self.encoder, self.shape)
        if kind == "mlp":
            encode = self.encode_to(self.dimensions)
        else:
            encode = convolutions(kind, self.shape).to(memory_format=torch.channels_last)
        for layer in encode:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                layer.weight.data.copy_(nn.init.xavier_uniform_(torch.empty(layer.weight.shape)))
                nn.init.zeros_(layer.get_parameter("bias"))
        self._count = count = prod(encode(torch.zeros(1, *self.shape)).shape)
        return nn.ModuleDict(
            {
                "encode": encode,
                "dynamics": _faint_perceptron(count + self.actions, self.hidden, count),
                "inverse": _faint_perceptron(2 * count, self.hidden, self.actions),
            }
        )

    def standardized(self, frames: np.ndarray) -> Tensor:
        return super().standardized(frames) if self.variant == "standard" else self.seen(frames)

    def _predict(self, features: Tensor, action: Tensor) -> Tensor:
        if self.variant == "standard":
            return super()._predict(features, action)
        return self.model.dynamics(torch.cat([features, action], 1))

    def _improve(self, own: Any, present: Tensor, following: Tensor, action: Tensor) -> None:
        if self.variant == "standard":
            return super()._improve(own, present, following, action)
        forward = (self._predict(present, action) - following).square().sum(1) / 2
        weight = self.tensor(self.each("forward_weight")[:, 0])
        loss = (1 - weight) * own + weight * forward.view(self.learners, -1).mean(1)
        self.descend(AUTHORS_GAIN * loss.mean(), max_norm=AUTHORS_NORM)


def _faint_perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """One hidden layer. Each unit's weights start with a random direction and a length of 0.01."""
    layers = nn.Linear(inputs, hidden), nn.Linear(hidden, outputs)
    for layer in layers:
        layer.weight.data = 0.01 * nn.functional.normalize(torch.randn_like(layer.weight))
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.ReLU(inplace=True), layers[1])
