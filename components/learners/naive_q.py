"""Q-learning with uncut traces."""

from typing import Self

from components.temporal_difference import Control
from streams import Neighbours


class NaiveQ(Control):
    """Naive Q(λ): Q-learning whose trace is never cut, not even by an exploring action.

        δ = r + γ max Q(s', ·) - Q(s, a);  Q ← Q + α δ e

    Sutton and Barto, 1998, section 7.6. Models of people use it, because a choice that mixes
    several tables is seldom greedy for any one of them. Its settings are those of `WatkinsQ`.
    """

    def among(self, neighbours: Neighbours) -> Self:
        stage = super().among(neighbours)
        if type(self).step is not NaiveQ.step:
            return stage
        return stage.without_unused_inputs().changed(next_action=self.action)  # a' plays no part

    def step(self) -> None:
        self.learn(self.values, self.best_value(self.next_state), keep_trace=True)
