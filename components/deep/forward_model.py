"""Surprise in a space of features."""

from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from components.deep.networks import perceptron
from components.deep.normalizers import Standardize
from components.deep.observations import FRAME
from components.deep.prediction import PredictionError
from streams import GraphError, option, reads, size

FEATURES = ("pixels", "random", "vae", "inverse")
STRETCH = 4
"""Minibatches hold stretches of this many steps, whose five frames are encoded once each."""


class ForwardModel(PredictionError):
    """Surprise as the error in predicting the next observation's features φ.

        curiosity = β · ½‖φ̂(s′ | φ(s), a) − φ(s′)‖²
        loss = (1 − forward_weight) · the features' own + forward_weight · the forward model's

    Pathak et al. (2017); Burda et al. (2019). The forward loss never reaches φ, which it would make
    constant.

    - `features`: the pixels, a fixed random network, the mean of a variational autoencoder, or what
      an inverse model needs to tell the action from φ(s) and φ(s′).
    """

    features: str = option("random", choices=FEATURES)
    forward_weight: float = option(0.2, low=0, high=1)
    actions: int = size()
    observation: NDArray[np.float64] = reads(*FRAME)
    action: NDArray[np.int64] = reads()
    _last: np.ndarray

    def build(self) -> nn.Module:
        pixels, hidden = prod(self.shape), self.hidden
        count = pixels if self.features == "pixels" else self.dimensions
        model = nn.ModuleDict({"standardize": Standardize(self.shape)})
        # With one hidden layer, the error shows the model's limits more than what is new.
        model["dynamics"] = perceptron(count + self.actions, hidden, hidden, count)
        if self.features == "pixels":
            model["encode"] = nn.Flatten()
        elif self.features == "vae":
            model["encode"] = self.encode_to(2 * count)  # means, then log variances
            model["decode"] = perceptron(count, hidden, pixels)
        else:
            # Of fixed length, so that the bonus does not grow with the features as they learn.
            encode = self.encode_to(count).append(nn.LayerNorm(count, elementwise_affine=False))
            model["encode"] = encode.requires_grad_(self.features == "inverse")
        if self.features == "inverse":
            model["inverse"] = perceptron(2 * count, hidden, self.actions)
        self._count = count
        return model

    def start(self) -> None:
        super().start()
        self._one_hot = self.tensor(np.eye(self.actions))

    def inputs(self) -> tuple[Any, ...]:
        return self.next_observation, self.observation, self.action

    def error(self, *inputs: Any) -> Tensor:
        next_observation, observation, action = inputs
        if action.min() < 0 or action.max() >= self.actions:
            raise GraphError(f"{self.name} has {self.actions} actions, from 0, but got {action}.")
        # A frame that was the last step's next frame is neither stored nor encoded again.
        if self._kept:
            new = (observation != self._last).any((1, 2, 3))
        else:
            new = np.ones(len(action), bool)
            self._stored, self._rows = 0, np.zeros(len(action), int)
            self._features = self.tensor(np.zeros((len(action), self._count)))
        frames = self.standardized(np.concatenate([next_observation, observation[new]]))
        features = self.model.encode(frames)[:, : self._count]
        rows, runs = self._stored + np.arange(len(frames)), len(action)
        before, present = self._rows.copy(), self._features
        if len(frames) > runs:
            before[new] = rows[runs:]
            present = present.index_put((self.tensor(new, bool),), features[runs:])
        self._last, self._rows, self._features = next_observation, rows[:runs], features[:runs]
        self._stored += len(frames)
        kept = frames if self.features in ("vae", "inverse") else features
        self._kept.append((kept, np.column_stack([before, self._rows, action])))
        return self._predict(present, self.tensor(action, np.int64)) - self._features

    def learn(self, kept: list[Any]) -> None:
        stored = torch.cat([frames for frames, _ in kept])
        steps = self.tensor(np.stack([rows for _, rows in kept], 1).reshape(-1, 3), np.int64)
        for batch in self.batches(len(steps), STRETCH):
            rows, pairs = steps[batch, :2].unique(return_inverse=True)
            action = steps[batch, 2]
            features, loss = self._fit_features(stored[rows], pairs, action)
            present, following = features.detach()[pairs].unbind(1)
            forward = mse_loss(self._predict(present, action), following)
            self.descend((1 - self.forward_weight) * loss + self.forward_weight * forward)

    def _fit_features(self, stored: Tensor, pairs: Tensor, action: Tensor) -> tuple[Tensor, Any]:
        """The features of the stored frames, and the loss that shapes them."""
        if self.features == "inverse":
            features = self.model.encode(stored)
            both = features.index_select(0, pairs.flatten()).view(len(pairs), -1)
            return features, cross_entropy(self.model.inverse(both), action)
        if self.features == "vae":
            mean, log_variance = self.model.encode(stored).chunk(2, 1)
            log_variance = log_variance.clamp(-10, 10)
            noise = self.tensor(self.random.standard_normal(mean.shape))
            decoded = self.model.decode(mean + noise * (log_variance / 2).exp())
            misfit = (decoded - stored.flatten(1)).square().sum()
            divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum()
            return mean, (misfit + divergence) / (2 * stored.numel())  # the ELBO, per pixel
        return stored, 0

    def _predict(self, features: Tensor, action: Tensor) -> Tensor:
        return features + self.model.dynamics(torch.cat([features, self._one_hot[action]], 1))


class ICM(ForwardModel):
    """The intrinsic curiosity module: a `ForwardModel` on the features of an inverse model.

        curiosity = β · ½‖φ̂(s′ | φ(s), a) − φ(s′)‖², where φ learns to tell a from φ(s) and φ(s′)

    Pathak et al. (2017).

    - `features`: always those of the inverse model.
    """

    features: str = option("inverse", choices=("inverse",))
