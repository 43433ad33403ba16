"""The scales of observations and of bonuses (Burda et al., 2019)."""

from math import sqrt

import numpy as np
import torch
from torch import Tensor, nn


class Standardize(nn.Module):
    """Subtracts each pixel's mean, divides by each channel's sd, and clips to ±5.

    A vector is squashed instead, by 5 asinh(x / 5): an agent that explores soon leaves the range
    of its first steps, and clipped, all that lay beyond would look alike.
    """

    mean: Tensor
    scale: Tensor
    fitted: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("scale", torch.ones(shape[0], 1, 1))
        self.register_buffer("fitted", torch.tensor(False))

    def fit(self, frames: Tensor) -> None:
        self.mean = frames.mean(0)
        sd = (frames - self.mean).square().mean((0, 2, 3)).sqrt()
        varies = sd > 1e-6 * self.mean.abs().amax((1, 2))
        self.scale = torch.where(varies, 1 / sd, 1).view_as(self.scale)
        self.fitted.fill_(True)

    def forward(self, frames: Tensor) -> Tensor:
        return _limited((frames - self.mean).mul_(self.scale))


class RunningStandardize(nn.Module):
    """Like `Standardize`, with each pixel's own mean and sd over all the frames so far."""

    count: Tensor
    mean: Tensor
    squares: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("mean", torch.zeros(shape, dtype=torch.float64))
        self.register_buffer("squares", torch.zeros(shape, dtype=torch.float64))

    def forward(self, frames: Tensor) -> Tensor:
        before = frames - self.mean  # Welford's update, for a batch
        self.count += len(frames)
        self.mean += before.sum(0) / self.count
        after = frames - self.mean
        self.squares += (before * after).sum(0)
        sd = (self.squares / self.count).clamp(min=0).sqrt()
        varies = sd > 1e-6 * self.mean.abs()
        return _limited((after * torch.where(varies, 1 / sd, 0)).float())


def _limited(scaled: Tensor) -> Tensor:
    is_vector = scaled.shape[2:] == (1, 1)
    return scaled.div_(5).asinh_().mul_(5) if is_vector else scaled.clamp_(-5, 5)


class ReturnScale:
    """Divides rewards by the running sd of their discounted sum, which each run keeps over time."""

    saved = ("count", "mean", "squares")

    def __init__(self, gamma: float, runs: int) -> None:
        self.gamma, self.sums = gamma, np.zeros(runs)
        self.count, self.mean, self.squares = 0, 0.0, 0.0

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        self.sums = self.gamma * self.sums + rewards
        before = self.sums - self.mean  # Welford's update, for a batch
        self.count += len(rewards)
        self.mean += float(before.sum()) / self.count
        self.squares += float(before @ (self.sums - self.mean))
        sd = sqrt(max(self.squares, 0) / self.count)
        # A sum that never varies has no scale but its own size.
        return rewards / max(sd, abs(self.mean) / 100, 1e-30)
