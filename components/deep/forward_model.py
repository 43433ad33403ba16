"""Surprise in a space of features."""

from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from components.deep.networks import by_environment, perceptron
from components.deep.normalizers import Standardize
from components.deep.observations import FRAME
from components.deep.prediction import PredictionError
from streams import GraphError, option, parameter, reads, size

FEATURES = ("pixels", "random", "vae", "inverse")
STRETCH = 4
"""A minibatch is made of runs of this many consecutive steps, which share frames to encode."""
FORWARD_WEIGHT = 0.2
"""The forward loss's weight in Pathak et al. (2017)."""


class ForwardModel(PredictionError):
    """Surprise as the error in predicting the next observation's features φ.

        curiosity = β · ½‖φ̂(s′ | φ(s), a) − φ(s′)‖²
        loss = (1 − forward_weight) · the features' own + forward_weight · the forward model's

    Pathak et al. (2017); Burda et al. (2019). The forward model φ̂ predicts the next features from
    the current features and the action. Its loss does not train φ, because the easiest features to
    predict would be constant ones.

    - `features`: what φ is. `"pixels"` is the observation itself, `"random"` a fixed random
      network, and `"vae"` the mean of a variational autoencoder. `"inverse"` features are trained
      so that an inverse model can tell the action from φ(s) and φ(s′), by least squares if the
      action is continuous.
    - `forward_weight`: how fast the forward model learns, relative to the features. It scales
      Adam's steps and not the losses, because Adam would cancel a factor on a loss. At 0.2, both
      networks learn at `learning_rate`.
    """

    features: str = option("random", choices=FEATURES)
    forward_weight: float = parameter(FORWARD_WEIGHT, low=0, high=1)
    actions: int = size()
    observation: NDArray[np.float64] = reads(*FRAME)
    action: NDArray[np.int64] = reads()
    continuous: NDArray[np.float64] = reads(default=0)
    action_vector: NDArray[np.float64] = reads("actions", default=0)
    _last: np.ndarray
    _features: Tensor

    def build(self) -> nn.Module:
        pixels, hidden = prod(self.shape), self.hidden
        count = pixels if self.features == "pixels" else self.dimensions
        model = nn.ModuleDict({"standardize": Standardize(self.shape)})
        model["dynamics"] = self.dynamics(count)
        if self.features == "pixels":
            model["encode"] = nn.Flatten()
        elif self.features == "vae":
            model["encode"] = self.encode_to(2 * count)  # means, then log variances
            model["decode"] = perceptron(count, hidden, pixels)
        else:
            # Normalise the features' length, so that the bonus does not grow as they learn.
            encode = self.encode_to(count).append(nn.LayerNorm(count, elementwise_affine=False))
            model["encode"] = encode.requires_grad_(self.features == "inverse")
        if self.features == "inverse":
            model["inverse"] = perceptron(2 * count, hidden, self.actions)
        self._count = count
        return model

    def dynamics(self, features: int) -> nn.Module:
        # Two hidden layers. With one, the error reflects the model's limits more than novelty.
        return perceptron(features + self.actions, self.hidden, self.hidden, features)

    def start(self) -> None:
        super().start()
        self._one_hot = np.eye(self.actions, dtype=np.float32)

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
        # A frame that was the last step's next frame need not be encoded again.
        is_new = np.ones(len(action), bool)
        if self._kept:
            is_new = (observation != self._last).reshape(len(action), -1).any(1)
        present = self._encoded(observation) if is_new.any() else self._features
        self._last, self._features = next_observation, self._encoded(next_observation)
        learns_features = self.features in ("vae", "inverse")
        pair = (observation, next_observation) if learns_features else (present, self._features)
        self._kept.append((*pair, is_new, action))
        return self.discrepancy(self._predict(present, self.tensor(action)), self._features)

    def discrepancy(self, predicted: Tensor, following: Tensor) -> Tensor:
        """The vector whose squared length, halved, is the bonus."""
        return predicted - following

    def forward_loss(self, predicted: Tensor, following: Tensor) -> Tensor:
        return mse_loss(predicted, following)

    def _encoded(self, frames: np.ndarray) -> Tensor:
        return self.model.encode(self.standardized(frames))[:, : self._count]

    def learn(self, kept: list[Any]) -> None:
        before, after, is_new, actions = map(_rows, zip(*kept, strict=True))
        for batch in self.batches(len(actions) // self.learners, STRETCH):
            rows = batch.ravel()
            action = self.tensor(actions[rows])
            if isinstance(before, Tensor):
                self._improve(0, before[rows], after[rows], action)
                continue
            frames, places = _each_frame_once(before, after, is_new, batch)
            encoded = self.model.encode(seen := self.standardized(frames))
            earlier, later = self.tensor(places, np.int64)
            present, following = (encoded.index_select(0, each) for each in (earlier, later))
            if self.features == "vae":
                own = self._autoencoder_loss(seen[later], following)
            else:
                own = self._inverse_loss(present, following, action)
            self._improve(own, present[:, : self._count], following[:, : self._count], action)

    def _inverse_loss(self, present: Tensor, following: Tensor, action: Tensor) -> Tensor:
        """Each learner's error in telling the action from the two frames."""
        guess = self.model.inverse(torch.cat([present, following], 1))
        errors = (mse_loss if self.continuous[0] else cross_entropy)(
            guess, action, reduction="none"
        )
        return errors.view(self.learners, -1).mean(1)

    def _autoencoder_loss(self, frames: Tensor, encoded: Tensor) -> Tensor:
        """Minus the evidence lower bound, per pixel."""
        mean, log_variance = encoded.chunk(2, 1)
        log_variance = log_variance.clamp(-10, 10)
        shape = len(mean) // self.learners, self._count
        noise = self.tensor(np.vstack([each.standard_normal(shape) for each in self.generators]))
        decoded = self.model.decode(mean + noise * (log_variance / 2).exp())
        misfit = (decoded - frames.flatten(1)).square().sum()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum()
        return (misfit + divergence) / (2 * frames.numel())

    def _improve(self, own: Any, present: Tensor, following: Tensor, action: Tensor) -> None:
        """One gradient step, from the features' `own` loss and each step's pair of features."""
        forward = self.forward_loss(self._predict(present.detach(), action), following.detach())
        loss = (1 - FORWARD_WEIGHT) * own + FORWARD_WEIGHT * forward
        self.descend(loss.mean(), pace=self._pace())

    def _pace(self) -> Tensor | None:
        """The factor by which `forward_weight` scales each weight's step."""
        if np.all(self.forward_weight == FORWARD_WEIGHT):
            return None
        weight = self.tensor(self.each("forward_weight"))
        forward, own = weight / FORWARD_WEIGHT, (1 - weight) / (1 - FORWARD_WEIGHT)
        paces = [
            (forward if "dynamics" in name else own).expand(-1, each.numel() // self.learners)
            for name, each in self.model.named_parameters()
            if each.requires_grad
        ]
        return torch.cat(paces, 1)

    def _predict(self, features: Tensor, action: Tensor) -> Tensor:
        return features + self.model.dynamics(torch.cat([features, action], 1))


def _rows(steps: tuple[Any, ...]) -> Any:
    """The arrays or tensors of a rollout's steps, with each environment's steps in order."""
    return by_environment((torch.stack if isinstance(steps[0], Tensor) else np.stack)(steps))


def _each_frame_once(
    before: np.ndarray, after: np.ndarray, is_new: np.ndarray, batch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frames to encode for a minibatch, and the indices of each step's two frames among them.

    Two consecutive steps share a frame, which is listed only once. Each learner's list is padded to
    the length of the longest.
    """
    learners, size = batch.shape
    needs_own = is_new[batch] | (np.diff(batch, prepend=-2) != 1)
    extra = (~needs_own).argsort(1, kind="stable")[:, : needs_own.sum(1).max()]
    frames = np.hstack([after[batch], before[np.take_along_axis(batch, extra, 1)]])
    first, later = frames.shape[1] * np.arange(learners)[:, None], np.arange(size)
    earlier = np.where(needs_own, size + needs_own.cumsum(1) - 1, later - 1)
    return np.concatenate(frames), np.array([first + earlier, first + later]).reshape(2, -1)
