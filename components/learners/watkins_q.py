"""The control learner of Figure 1."""

from components.temporal_difference import TemporalDifference
from streams import Table, reads, writes


class WatkinsQ(TemporalDifference):
    """Watkins's Q(λ): learns the greedy policy's values, and cuts its traces on exploring.

    δ = r + γ max Q(s', ·) - Q(s, a), and Q ← Q + α δ e (Sutton and Barto, 1998, section 7.6).
    Its reward is the field `curiosity`; `WatkinsQ(reward="reward")` learns the domain's instead.
    """

    reward: float = reads(field="curiosity")
    values: Table = writes("states", "actions")

    def step(self) -> None:
        best = self.values[self.next_state].max()
        greedy = self.values[self.next_state, self.next_action] == best
        self.learn(self.values, best, keep_trace=greedy)
