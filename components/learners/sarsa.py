"""On-policy control."""

from typing import Self

from components.temporal_difference import Control
from streams import Neighbours


class Sarsa(Control):
    """Sarsa(λ): learns the values of the policy that it follows, exploration included.

        δ = r + γ Q(s', a') - Q(s, a);  Q ← Q + α δ e

    Sutton and Barto, 1998, section 7.5. Its settings are those of `WatkinsQ`, and r is likewise the
    field `curiosity` unless it is given `reward="reward"`. It needs a', so it follows the policy.
    """

    def among(self, neighbours: Neighbours) -> Self:
        stage = super().among(neighbours)
        return stage.without_unused_inputs() if type(self).step is Sarsa.step else stage

    def step(self) -> None:
        self.learn(self.values, self.values[self.next_state, self.next_action], keep_trace=True)
