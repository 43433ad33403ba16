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
FORWARD_WEIGHT = 0.2
"""The forward loss's weight in Pathak et al. (2017)."""


class ForwardModel(PredictionError):
    """Surprise as the error in predicting the next observation's features φ.

        curiosity = β · ½‖φ̂(s′ | φ(s), a) − φ(s′)‖²
        loss = (1 − forward_weight) · the features' own + forward_weight · the forward model's

    Pathak et al. (2017); Burda et al. (2019). The forward loss never reaches φ, which it would make
    constant.

    - `features`: the pixels, a fixed random network, the mean of a variational autoencoder, or what
      an inverse model needs to tell the action from φ(s) and φ(s′). A continuous action is
      predicted by least squares.
    - `forward_weight`: how fast the forward model learns, against the features. Adam would undo a
      factor on either loss, so the weights scale the steps that it takes. At 0.2, both networks
      learn at `learning_rate`.
    """

    features: str = option("random", choices=FEATURES)
    forward_weight: float = option(FORWARD_WEIGHT, low=0, high=1)
    actions: int = size()
    observation: NDArray[np.float64] = reads(*FRAME)
    action: NDArray[np.int64] = reads()
    continuous: NDArray[np.float64] = reads(default=0)
    action_vector: NDArray[np.float64] = reads("actions", default=0)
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
        self._one_hot = np.eye(self.actions, dtype=np.float32)

    def unsaved(self) -> list[str]:
        rollout = ["_last", "_rows", "_features", "_stored"] if self._kept else []
        return [*super().unsaved(), *rollout]

    def inputs(self) -> tuple[Any, ...]:
        """The action is a vector: one-hot, unless it is `continuous`."""
        if self.continuous[0]:
            return self.next_observation, self.observation, self.action_vector
        action = self.action
        if action.min() < 0 or action.max() >= self.actions:
            raise GraphError(f"{self.name} has {self.actions} actions, from 0, but got {action}.")
        return self.next_observation, self.observation, self._one_hot[action]

    def error(self, *inputs: Any) -> Tensor:
        next_observation, observation, action = inputs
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
        taken = self.tensor(action)
        self._kept.append((kept, np.column_stack([before, self._rows]), taken))
        return self._predict(present, taken) - self._features

    def learn(self, kept: list[Any]) -> None:
        frames, places, taken = zip(*kept, strict=True)
        stored, actions = torch.cat(frames), torch.stack(taken, 1).flatten(0, 1)
        steps = self.tensor(np.stack(places, 1).reshape(-1, 2), np.int64)
        for batch in self.batches(len(steps), STRETCH):
            rows, pairs = steps[batch].unique(return_inverse=True)
            self._improve(*self._fit_features(stored[rows], pairs, actions[batch]), actions[batch])

    def _improve(self, own: Any, pairs: Tensor, action: Tensor) -> None:
        """One gradient step, from the features' `own` loss and each step's pair of features."""
        present, following = pairs.detach().unbind(1)
        forward = mse_loss(self._predict(present, action), following)
        starts = [(each, each.detach().clone(), pace) for each, pace in self._paces()]
        self.descend((1 - FORWARD_WEIGHT) * own + FORWARD_WEIGHT * forward)
        for weights, start, pace in starts:
            weights.data.copy_(start.lerp(weights.data, pace))

    def _paces(self) -> list[tuple[Tensor, float]]:
        """The weights whose steps `forward_weight` scales, each with its factor."""
        if self.forward_weight == FORWARD_WEIGHT:
            return []
        forward = self.forward_weight / FORWARD_WEIGHT
        own = (1 - self.forward_weight) / (1 - FORWARD_WEIGHT)
        return [
            (weights, forward if name.startswith("dynamics") else own)
            for name, weights in self.model.named_parameters()
        ]

    def _fit_features(self, stored: Tensor, pairs: Tensor, action: Tensor) -> tuple[Any, Tensor]:
        """The loss that shapes the features, and the features of each pair of stored frames."""
        if self.features == "inverse":
            both = self.model.encode(stored).index_select(0, pairs.flatten()).view(len(pairs), -1)
            guess = self.model.inverse(both)
            if self.continuous[0]:
                return mse_loss(guess, action), both.view(len(pairs), 2, -1)
            return cross_entropy(guess, action.argmax(1)), both.view(len(pairs), 2, -1)
        if self.features == "vae":
            mean, log_variance = self.model.encode(stored).chunk(2, 1)
            log_variance = log_variance.clamp(-10, 10)
            noise = self.tensor(self.random.standard_normal(mean.shape))
            decoded = self.model.decode(mean + noise * (log_variance / 2).exp())
            misfit = (decoded - stored.flatten(1)).square().sum()
            divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum()
            return (misfit + divergence) / (2 * stored.numel()), mean[pairs]  # the ELBO, per pixel
        return 0, stored[pairs]

    def _predict(self, features: Tensor, action: Tensor) -> Tensor:
        return features + self.model.dynamics(torch.cat([features, action], 1))
