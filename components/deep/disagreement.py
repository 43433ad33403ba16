"""Information gain, as the disagreement within an ensemble."""

from math import sqrt

import torch
from torch import Tensor, nn

from components.deep.forward_model import ForwardModel
from streams import option


class Disagreement(ForwardModel):
    """How much an ensemble of forward models disagrees about the next observation's features.

        curiosity = β · ½ meanₖ ‖φ̂ₖ(s′ | φ(s), a) − φ̄‖², where φ̄ is the members' mean

    Pathak, Gandhi and Gupta (2019). The bonus does not depend on the observation that actually
    follows. On pure noise, every member learns to predict the same mean, so this bonus fades, while
    a prediction error would stay high.

    - `members`: the number of forward models.
    - `share`: the chance that a member trains on a given sample.
    """

    members: int = option(5, low=2, high=100)
    share: float = option(0.75, low=0.01, high=1)

    def dynamics(self, features: int) -> nn.Module:
        return nn.ModuleList(ForwardModel.dynamics(self, features) for _ in range(self.members))

    def _predict(self, features: Tensor, action: Tensor) -> Tensor:
        inputs = torch.cat([features, action], 1)
        return torch.stack([features + member(inputs) for member in self.model.dynamics], 1)

    def discrepancy(self, predicted: Tensor, following: Tensor) -> Tensor:
        return (predicted - predicted.mean(1, keepdim=True)).flatten(1) / sqrt(self.members)

    def forward_loss(self, predicted: Tensor, following: Tensor) -> Tensor:
        trains = self.uniform(len(following) // self.learners, self.members) < self.share
        errors = (predicted - following[:, None]).square().mean(2)
        return (errors * self.tensor(trains).view_as(errors)).mean() * self.members
