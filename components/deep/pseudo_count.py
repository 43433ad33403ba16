"""Novelty from a density model."""

import numpy as np
import torch
from numpy.typing import NDArray

from components.deep.checkpoints import Stateful
from components.deep.density import CTS, LEVELS, Empirical
from components.deep.observations import FRAME
from streams import GraphError, option, reads, size, writes

SIDE = 42


def pseudo_counts(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """N̂ = (1 − ρ′) / (e^PG − 1), from ln ρ and ln ρ′. It is infinite where the gain PG ≤ 0."""
    gain = after - before
    with np.errstate(all="ignore"):
        return np.where(gain > 0, -np.expm1(after) / np.expm1(gain), np.inf)


def newest_grey(before: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Each run's newest picture, from observations that are stacks of frames, or colours.

    Their shapes do not tell the two apart, but a stack is the one before, moved along by a frame.
    """
    if (frames[:, :-1] == before[:, 1:]).all():
        return frames[:, -1]
    has_alpha = frames.shape[1] in (2, 4)
    return frames[:, : frames.shape[1] - has_alpha].mean(1)


class PseudoCount(Stateful):
    """Novelty from a density model ρ, whose counts all the runs share.

        curiosity = β / √(N̂(s′) + 0.01)
        N̂ = ρ (1 − ρ′) / (ρ′ − ρ), where ρ′ is the density of s′ after learning it

    Bellemare et al. (2016).

    - `density`: `"cts"` models the newest frame of a stack, or the mean of an image's colours, in
      at most 42 × 42 pixels of 8 greys. `"empirical"` counts exact copies of the whole observation.
    """

    beta: float = option(0.05, low=0)
    density: str = option("cts", choices=("cts", "empirical"))
    height: int = size()
    width: int = size()
    observation: NDArray[np.float64] = reads(*FRAME, default=0)
    next_observation: NDArray[np.float64] = reads(*FRAME)
    curiosity: NDArray[np.float64] = writes()

    saved = ("shape", "counts")

    def start(self) -> None:
        super().start()
        self.shape = min(self.height, SIDE), min(self.width, SIDE)
        if self.density == "cts" and self.shape == (1, 1):
            raise GraphError(
                f"{self.name}: CTS models images, and these observations are vectors. "
                "Use RND, or for discrete vectors density='empirical'."
            )
        self.counts = CTS(self.shape[0] * self.shape[1]) if self.density == "cts" else Empirical()

    def step(self) -> None:
        frames = self.next_observation
        logs = self.counts.update(self._levels(frames) if self.density == "cts" else frames)
        self.curiosity = self.beta / np.sqrt(pseudo_counts(*logs) + 0.01)

    def _levels(self, frames: np.ndarray) -> np.ndarray:
        white = 255 if frames.dtype == bool else 1
        if frames.dtype != np.uint8 and (frames != np.clip(frames, 0, 255).round()).any():
            raise GraphError(f"{self.name}: pixels must be whole numbers from 0 to 255.")
        frames = white * newest_grey(self.observation, frames)
        if frames.shape[1:] != self.shape:
            pixels = torch.from_numpy(frames.astype(np.float32))
            frames = torch.nn.functional.adaptive_avg_pool2d(pixels, self.shape).numpy()
        return frames.astype(np.uint8) // (256 // LEVELS)
