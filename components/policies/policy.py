"""What all policies share."""

from typing import Self

from components.features.action_values import reading_weights
from streams import Neighbours, Random, Stage, part, reads, writes


class Policy(Stage):
    """The base of stages that choose `next_action` for `next_state`.

    A subclass supplies `step`, which is also called before each episode's first step. If the
    learner has features, `values[next_state]` is still the value of each action.
    """

    next_state: int = reads()
    next_action: int = writes()
    random: Random = part()

    def among(self, neighbours: Neighbours) -> Self:
        return reading_weights(self, neighbours)

    def reset(self) -> None:
        self.step()
