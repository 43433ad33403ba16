"""Normalises observations and bonuses (Burda et al., 2019)."""

import numpy as np
import torch
from torch import Tensor, nn


class Standardize(nn.Module):
    """Subtracts each pixel's mean, divides by each channel's standard deviation, and clips to ±5.

    A vector is squashed by 5 asinh(x / 5) instead of being clipped. An exploring agent soon leaves
    the range of its first observations, and clipping would make everything beyond that range look
    alike.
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
        frames = _by_learner(frames, self.fitted.numel())
        mean = frames.mean(1, keepdim=True)
        sd = (frames - mean).square().mean((1, 3, 4), keepdim=True).sqrt()
        varies = sd > 1e-6 * mean.abs().amax((3, 4), keepdim=True)
        self.mean = mean.view_as(self.mean)
        self.scale = torch.where(varies, 1 / sd, 1).view_as(self.scale)
        self.fitted.fill_(True)

    def forward(self, frames: Tensor) -> Tensor:
        centred = _by_learner(frames, self.fitted.numel()) - self.mean.unsqueeze(-4)
        return _limited(centred.mul_(self.scale.unsqueeze(-4)).flatten(0, 1))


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
        frames = _by_learner(frames, self.count.numel())
        mean, squares = (_by_learner(each, len(frames)) for each in (self.mean, self.squares))
        count = self.count.add_(frames.shape[1]).view(-1, 1, 1, 1, 1)
        before = frames - mean  # Welford's update, for a batch
        mean += before.sum(1, keepdim=True) / count
        after = frames - mean
        squares += (before * after).sum(1, keepdim=True)
        sd = (squares / count).clamp(min=0).sqrt()
        varies = sd > 1e-6 * mean.abs()
        return _limited((after * torch.where(varies, 1 / sd, 0)).float().flatten(0, 1))


def _by_learner(frames: Tensor, learners: int) -> Tensor:
    """With the axes learner, sample, channel, row and column."""
    return frames.view(learners, -1, *frames.shape[-3:])


def _limited(scaled: Tensor) -> Tensor:
    is_vector = scaled.shape[2:] == (1, 1)
    return scaled.div_(5).asinh_().mul_(5) if is_vector else scaled.clamp_(-5, 5)


class ReturnScale:
    """Divides rewards by the running sd of their discounted sums, which each learner keeps.

    Arrays have a row for each learner, and a column for each of its environments.
    """

    saved = ("count", "mean", "squares")

    def __init__(self) -> None:
        self.count = 0
        self.sums = self.mean = self.squares = np.zeros(())

    def __call__(self, rewards: np.ndarray, gamma: np.ndarray | float) -> np.ndarray:
        self.sums = gamma * self.sums + rewards
        before = self.sums - self.mean  # Welford's update, for a batch
        self.count += rewards.shape[1]
        self.mean = self.mean + before.sum(1, keepdims=True) / self.count
        self.squares = self.squares + (before * (self.sums - self.mean)).sum(1, keepdims=True)
        # If the sums never vary, divide by 1% of their mean instead of by zero.
        least = np.maximum(np.square(self.mean / 100), 1e-60)
        return rewards / np.sqrt(np.maximum(self.squares / self.count, least))
