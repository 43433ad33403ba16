"""Novelty from a density model."""

import numpy as np
import torch
from numpy.typing import NDArray

from components.deep.density import CTS, LEVELS, Empirical
from components.deep.groups import Stacked
from components.deep.observations import FRAME, newest_grey
from components.deep.state import EachLearner
from streams import GraphError, option, parameter, reads, size, writes

SIDE = 42
DARK_STEPS = 20
"""If this many first frames have only the darkest grey level, they probably hold codes."""


def pseudo_counts(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """N̂ = (1 − ρ′) / (e^PG − 1), from ln ρ and ln ρ′. It is infinite where the gain PG ≤ 0."""
    gain = after - before
    with np.errstate(all="ignore"):
        return np.where(gain > 0, -np.expm1(after) / np.expm1(gain), np.inf)


class PseudoCount(Stacked):
    """Novelty from a density model ρ, whose counts all of a learner's environments share.

        curiosity = β / √(N̂(s′) + 0.01)
        N̂ = ρ (1 − ρ′) / (ρ′ − ρ), where ρ′ is the density of s′ after learning it

    Bellemare et al. (2016).

    - `density`: the density model. `"cts"` models the newest frame of a stack, or the mean of an
      image's colours, reduced to at most 42 × 42 pixels and 8 grey levels. `"empirical"` counts
      exact repeats of the whole observation.
    """

    beta: float = parameter(0.05, low=0)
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
        pixels, is_cts = self.shape[0] * self.shape[1], self.density == "cts"
        self.counts = EachLearner(CTS(pixels) if is_cts else Empirical() for _ in self.generators)
        self._white: int | None = None
        self._dark_steps: int | None = 0

    def step(self) -> None:
        frames = self.next_observation
        seen = np.split(self._levels(frames) if self.density == "cts" else frames, self.learners)
        logs = np.hstack([each.update(own) for each, own in zip(self.counts, seen, strict=True)])
        self.curiosity = self.beta / np.sqrt(pseudo_counts(*logs) + 0.01)

    def _levels(self, frames: np.ndarray) -> np.ndarray:
        grey = newest_grey(self.observation, frames)
        if frames.dtype != np.uint8 and self._value_of_white(frames) == 1:
            grey = 255.001 * grey  # k / 255 must not round down to k - 1
        if grey.shape[1:] != self.shape:
            pixels = torch.from_numpy(grey.astype(np.float32))
            grey = torch.nn.functional.adaptive_avg_pool2d(pixels, self.shape).numpy()
        levels = grey.astype(np.uint8) // (256 // LEVELS)
        if self._dark_steps is not None:
            self._dark_steps = None if levels.any() else self._dark_steps + bool(frames.any())
        if self._dark_steps == DARK_STEPS:
            raise GraphError(
                f"{self.name}: CTS has seen only black, since every pixel is below {256 // LEVELS} "
                "of 255. If they are codes, spread them from 0 to 255 or use density='empirical'."
            )
        return levels

    def _value_of_white(self, frames: np.ndarray) -> int:
        """The value of a white pixel, 1 or 255. For floats, the first non-black frame decides."""
        if self._white is None and frames.any():
            self._white = 1 if frames.dtype.kind in "bf" and frames.max() <= 1 else 255
        allowed = np.clip(frames, 0, self._white or 255)
        if (frames != (allowed if self._white == 1 else allowed.round())).any():
            raise GraphError(
                f"{self.name}: pixels must all be whole numbers from 0 to 255, or all be floats "
                "from 0 to 1."
            )
        return self._white or 255
