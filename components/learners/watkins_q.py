"""The control learner of Figure 1."""

from components.temporal_difference import Control


class WatkinsQ(Control):
    """Watkins's Q(λ): learns the greedy policy's values. At λ = 0, the default, it is Q-learning.

        δ = r + γ max Q(s', ·) - Q(s, a);  Q ← Q + α δ e

    Sutton and Barto, 1998, section 7.6. Every value starts at `optimism`. The trace e is replacing,
    is cut on exploring, and fades by γλ, or with `decay="lambda"` by λ alone. r is the field
    `curiosity`; give `reward="reward"` to learn the domain's instead.
    """

    def step(self) -> None:
        best = self.values[self.next_state].max()
        greedy = self.values[self.next_state, self.next_action] == best
        self.learn(self.values, best, keep_trace=greedy)
