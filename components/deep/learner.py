"""What the deep learners share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from components.deep.networks import FRAME, Neural
from streams import Table, option, reads, size, writes


class Learner(Neural):
    """A policy and its learning rule, in one network. It wants `extrinsic` · r + `intrinsic` · c.

    The network sees 8-bit pixels divided by 255, and any other observation as it is.
    """

    extrinsic: float = option(1.0, low=0)
    intrinsic: float = option(1.0, low=0)
    clip_rewards: bool = option(False)
    actions: int = size()
    observation: Table = reads(*FRAME)
    next_observation: Table = reads(*FRAME)
    action: int = reads()
    reward: float = reads(default=0)
    curiosity: float = reads(default=0)
    terminated: bool = reads(default=False)
    truncated: bool = reads(default=False)
    next_action: int = writes()

    def rewards(self) -> tuple[Any, Any]:
        """This step's extrinsic and intrinsic rewards, weighted."""
        reward = np.clip(self.reward, -1, 1) if self.clip_rewards else self.reward
        return self.extrinsic * reward, self.intrinsic * self.curiosity

    def seen(self, observations: Any) -> Tensor:
        frames = self.tensor(observations)
        return frames.div_(255) if observations.dtype == np.uint8 else frames

    def outputs(self, observations: Any) -> np.ndarray:
        with torch.inference_mode():
            return self.model(self.seen(observations)).cpu().numpy()
