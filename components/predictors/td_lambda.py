"""The prediction learner of Figure 1."""

from components.temporal_difference import TemporalDifference
from streams import Table, memory, writes


class TDLambda(TemporalDifference):
    """Predicts the discounted reward under the policy followed (Ady and Pilarski, Eqs. 2-6).

    δ = r + γ Q(s', a') - Q(s, a), and Q ← Q + α δ e.
    """

    td_error: float = writes()
    predictions: Table = memory("states", "actions")

    def step(self) -> None:
        expected = self.predictions[self.next_state, self.next_action]
        self.td_error = self.learn(self.predictions, expected, keep_trace=True)
