"""On-policy control."""

from components.temporal_difference import Control


class Sarsa(Control):
    """Sarsa(λ): learns the values of the policy that it follows, exploration included.

    δ = r + γ Q(s', a') - Q(s, a), and Q ← Q + α δ e (Sutton and Barto, 1998, section 7.5).
    Its reward is the field `curiosity`; `Sarsa(reward="reward")` learns the domain's instead.
    """

    def step(self) -> None:
        self.learn(self.values, self.values[self.next_state, self.next_action], keep_trace=True)
