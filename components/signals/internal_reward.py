"""Reward as the agent's own judgement (Singh, Lewis, Barto and Sorg, 2010)."""

from collections.abc import Mapping
from math import sqrt

from numpy.typing import ArrayLike

from streams import GraphError, Stage, memory, parameter, reads, writes


class InternalReward(Stage):
    """The reward that an agent gives itself. A learner takes it with `reward="drive"`.

        drive = extrinsic × reward + intrinsic × curiosity

    Singh, Lewis, Barto and Sorg, 2010. With `normalize`, curiosity is first less its mean so far,
    and over its standard deviation so far. Signals then share a scale, and a step of less than the
    usual interest is a cost.
    """

    extrinsic: float = parameter(1.0)
    intrinsic: float = parameter(1.0)
    normalize: bool = parameter(False)
    reward: float = reads()
    curiosity: float = reads()
    drive: float = writes()
    mean: float = memory()
    squares: float = memory()

    def step(self) -> None:
        signal = self.curiosity
        if self.normalize:  # Welford's method
            share, deviation = 1 / (self.t + 1), signal - self.mean
            self.mean += share * deviation
            self.squares += deviation * (signal - self.mean)
            signal = (signal - self.mean) / sqrt(share * self.squares) if self.squares > 0 else 0.0
        self.drive = self.extrinsic * self.reward + self.intrinsic * signal


def weighted_sum(
    weights: Mapping[str, ArrayLike], *, extrinsic: ArrayLike = 1.0, normalize: bool = False
) -> list[InternalReward]:
    """Stages that write `drive` from the reward and several signals, given by their fields.

    >>> [stage.name for stage in weighted_sum({"novelty": 0.5, "surprise": -0.1})]
    ['InternalReward[drive_to_novelty]', 'InternalReward']
    """
    if not weights or not isinstance(weights, Mapping):
        raise GraphError('A weighted sum needs a signal, as in {"curiosity": 0.5}.')
    totals = ["reward", *(f"drive_to_{name}" for name in list(weights)[:-1]), "drive"]
    return [
        InternalReward(
            extrinsic=1.0 if at else extrinsic,
            intrinsic=weight,
            normalize=normalize,
            reward=totals[at],
            curiosity=name,
            drive=totals[at + 1],
        )
        for at, (name, weight) in enumerate(weights.items())
    ]
