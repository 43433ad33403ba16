"""Reward as the agent's own judgement (Singh, Lewis, Barto and Sorg, 2010)."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from components.moments import RunningScore
from streams import GraphError, Stage, parameter, reads, writes


class InternalReward(Stage, RunningScore):
    """The reward that an agent gives itself. A learner takes it with `reward="drive"`.

        drive = extrinsic × reward + intrinsic × curiosity

    Singh, Lewis, Barto and Sorg, 2010. With `normalize`, curiosity is replaced by its z-score among
    the run's values so far. Different signals then share a scale, and a step that is less
    interesting than usual counts as a cost.
    """

    extrinsic: float = parameter(1.0)
    intrinsic: float = parameter(1.0)
    normalize: bool = parameter(False)
    reward: float = reads()
    curiosity: float = reads()
    drive: float = writes()

    def step(self) -> None:
        signal = self.z_score(self.curiosity) if self.normalize else self.curiosity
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
