"""The control learner of Figure 1."""

from components.temporal_difference import Control


class WatkinsQ(Control):
    """Watkins's Q(λ): learns the greedy policy's values, and cuts its traces on exploring.

    δ = r + γ max Q(s', ·) - Q(s, a), and Q ← Q + α δ e (Sutton and Barto, 1998, section 7.6).
    At λ = 0, the default, it is Q-learning.
    Its reward is the field `curiosity`; `WatkinsQ(reward="reward")` learns the domain's instead.
    """

    def step(self) -> None:
        best = self.values[self.next_state].max()
        greedy = self.values[self.next_state, self.next_action] == best
        self.learn(self.values, best, keep_trace=greedy)
