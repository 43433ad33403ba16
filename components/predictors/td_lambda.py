"""The prediction learner of Figure 1."""

from typing import Self

from components.temporal_difference import TemporalDifference
from streams import Neighbours, Table, memory, writes


class TDLambda(TemporalDifference):
    """Predicts the discounted reward under the policy followed.

        δ = r + γ Q(s', a') - Q(s, a);  Q ← Q + α δ e

    Ady and Pilarski, Eqs. 2-6. The trace e is replacing. It fades by γλ, or with `decay="lambda"`
    by λ alone, as their Eq. 6 has it.
    """

    td_error: float = writes()
    predictions: Table = memory("states", "actions")

    def among(self, neighbours: Neighbours) -> Self:
        return self.without_unused_inputs() if type(self).step is TDLambda.step else self

    def step(self) -> None:
        expected = self.predictions[self.next_state, self.next_action]
        self.td_error = self.learn(self.predictions, expected, keep_trace=True)
