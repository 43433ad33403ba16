"""Novelty from a density model."""

from typing import Any

import numpy as np
import torch

from components.deep.checkpoints import Stateful
from components.deep.density import CTS, LEVELS, Empirical
from components.deep.networks import FRAME
from streams import GraphError, Table, option, reads, size, writes

SIDE = 42


def pseudo_counts(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """N̂ = (1 − ρ′) / (e^PG − 1), from ln ρ and ln ρ′. It is infinite where the gain PG ≤ 0."""
    gain = after - before
    with np.errstate(all="ignore"):
        return np.where(gain > 0, -np.expm1(after) / np.expm1(gain), np.inf)


class PseudoCount(Stateful):
    """Novelty as beta / √(N̂(s′) + 0.01) (Bellemare et al., 2016). All runs share the counts.

    The `density` "cts" models the newest frame of a stack, or the mean of three colours, shrunk to
    at most 42 × 42 pixels of 8 greys. "empirical" counts exact copies of the whole observation.
    """

    beta: float = option(0.05, low=0)
    density: str = option("cts", choices=("cts", "empirical"))
    height: int = size()
    width: int = size()
    next_observation: Table = reads(*FRAME)
    curiosity: float = writes()

    saved = ("shape", "counts")

    def start(self) -> None:
        Stateful.start(self)
        self.shape = min(self.height, SIDE), min(self.width, SIDE)
        if self.density == "cts" and self.shape == (1, 1):
            raise GraphError(
                f"{self.name}: CTS models images, and these observations are vectors. "
                "Use RND, or for discrete vectors density='empirical'."
            )
        self.counts = CTS(self.shape[0] * self.shape[1]) if self.density == "cts" else Empirical()

    def step(self) -> None:
        frames: Any = self.next_observation
        logs = self.counts.update(self._levels(frames) if self.density == "cts" else frames)
        self.curiosity = self.beta / np.sqrt(pseudo_counts(*logs) + 0.01)

    def _levels(self, frames: np.ndarray) -> np.ndarray:
        if frames.dtype == bool:
            frames = frames * np.uint8(255)
        if frames.dtype != np.uint8 and (frames != np.clip(frames, 0, 255).round()).any():
            raise GraphError(f"{self.name}: pixels must be whole numbers from 0 to 255.")
        frames = frames.mean(1) if frames.shape[1] == 3 else frames[:, -1]
        if frames.shape[1:] != self.shape:
            pixels = torch.from_numpy(frames.astype(np.float32))
            frames = torch.nn.functional.adaptive_avg_pool2d(pixels, self.shape).numpy()
        return frames.astype(np.uint8) // (256 // LEVELS)
