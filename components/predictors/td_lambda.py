"""The prediction learner of Figure 1."""

from typing import Self

from components.features.representation import Features, weights_for
from components.temporal_difference import TemporalDifference
from streams import Neighbours, Table, memory, part, writes


class TDLambda(TemporalDifference):
    """Predicts the discounted reward under the policy followed.

        δ = r + γ Q(s', a') - Q(s, a);  Q ← Q + α δ e

    Ady and Pilarski, Eqs. 2-6. The trace e fades by γλ, or with `decay="lambda"` by λ alone, as
    their Eq. 6 has it. In a graph with features x, Q(s, a) is w · x, and `predictions` is w.
    """

    td_error: float = writes()
    predictions: Table = memory("states", "actions")

    def among(self, neighbours: Neighbours) -> Self:
        stage = super().among(neighbours)
        return stage.without_unused_inputs() if type(self).step is TDLambda.step else stage

    def with_features(self, features: Features) -> Self:
        return (
            super().with_features(features).redeclared(predictions=(weights_for(features), part()))
        )

    def step(self) -> None:
        expected = self.predictions[self.next_state, self.next_action]
        self.td_error = self.learn(self.predictions, expected, keep_trace=True)
