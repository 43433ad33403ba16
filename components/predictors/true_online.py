"""TD(λ) that matches its forward view exactly."""

from typing import Self

from components.features.representation import LinearRule, features_for, weights_for
from components.features.weights import TableWeights
from streams import Neighbours, memory, parameter, reads, writes


class TrueOnlineTD(LinearRule):
    """True online TD(λ). It predicts what `TDLambda` does, and bears larger step sizes.

        δ = r + γ Q' - Q;  z ← γλ z + (1 - α γλ z · x) x
        w ← w + α (δ + Q - Q_old) z - α (Q - Q_old) x

    van Seijen et al., 2016. x is the features of s and a, Q = w · x, Q' is the value of s' and a',
    and Q_old is the last step's Q'. The field `predictions` is w.
    """

    gamma: float = parameter(0.9, low=0, high=1)
    lambda_: float = parameter(0.9, low=0, high=1)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    next_state: int = reads()
    next_action: int = reads()
    terminated: bool = reads(default=False)
    td_error: float = writes()
    predictions: TableWeights = writes()
    old_value: float = memory()

    def among(self, neighbours: Neighbours) -> Self:
        if (features := features_for(self, neighbours)) is None:
            return self
        weights = weights_for(features), writes(field=str(self.predictions))
        return self.with_features(features).redeclared(predictions=weights)

    def reset(self) -> None:
        self.predictions.fade(0.0)

    def step(self) -> None:
        w, x, a = self.predictions, self.state, self.action
        value = w[x, a]
        next_value = 0.0 if self.terminated else w[self.next_state, self.next_action]
        self.td_error = self.reward + self.gamma * next_value - value
        w.accumulate(x, a, 1 - self.alpha * w.trace_of(x, a))
        w.follow_trace(self.alpha * (self.td_error + value - self.old_value))
        w.add(x, a, -self.alpha * (value - self.old_value))
        w.fade(self.gamma * self.lambda_)
        self.old_value = next_value
