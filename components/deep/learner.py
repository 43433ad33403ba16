"""The base class of the deep learners."""

import numpy as np
import torch
from numpy.typing import NDArray

from components.deep.networks import Neural
from components.deep.observations import FRAME
from streams import option, parameter, reads, size, writes


class Learner(Neural):
    """A policy and its learning rule, in one network.

    The network sees 8-bit pixels divided by 255, and any other observation as it is.

    - `extrinsic`: the weight of `reward`.
    - `intrinsic`: the weight of `curiosity`.
    - `clip_rewards`: whether `reward` is first clipped to ±1.
    """

    extrinsic: float = parameter(1.0, low=0)
    intrinsic: float = parameter(1.0, low=0)
    clip_rewards: bool = option(False)
    actions: int = size()
    observation: NDArray[np.float64] = reads(*FRAME)
    next_observation: NDArray[np.float64] = reads(*FRAME)
    action: NDArray[np.int64] = reads()
    reward: NDArray[np.float64] = reads(default=0)
    curiosity: NDArray[np.float64] = reads(default=0)
    terminated: NDArray[np.bool_] = reads(default=False)
    truncated: NDArray[np.bool_] = reads(default=False)
    next_action: NDArray[np.int64] = writes()

    def rewards(self) -> tuple[np.ndarray, np.ndarray]:
        """This step's extrinsic and intrinsic rewards, weighted."""
        reward = np.clip(self.reward, -1, 1) if self.clip_rewards else self.reward
        return self.extrinsic * reward, self.intrinsic * self.curiosity

    def outputs(self, observations: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return self.model(self.seen(observations)).cpu().numpy()
