"""Off-policy prediction that cannot be led to diverge."""

from typing import Self

from components.features.representation import LinearRule, features_for, weights_for
from components.features.weights import TableWeights
from streams import Neighbours, parameter, part, reads, writes


class GTD(LinearRule):
    """GTD(λ): predicts each state's value under a target policy, from the actions of another.

        δ = r + γ w · x' - w · x;  z ← ρ (γλ z + x)
        w ← w + α (δ z - γ (1 - λ) (z · h) x');  h ← h + β (δ z - (h · x) x)

    Maei, 2011; Sutton and Barto, 2018, section 12.11. x is the features of s. ρ is the field
    `ratio`: the chance of the action under the target policy, divided by its chance under the
    policy followed. Without that field ρ is 1. At β = 0 this is off-policy TD(λ), which can
    diverge. The field `predictions` is w.
    """

    beta: float = parameter(0.01, low=0, high=1)
    gamma: float = parameter(0.9, low=0, high=1)
    lambda_: float = parameter(0.0, low=0, high=1)
    state: int = reads()
    reward: float = reads()
    next_state: int = reads()
    terminated: bool = reads(default=False)
    ratio: float = reads(default=1.0)
    td_error: float = writes()
    predictions: TableWeights = writes()
    corrections: TableWeights = part()

    def among(self, neighbours: Neighbours) -> Self:
        features = features_for(self, neighbours)
        weights = weights_for(features, actions=1)
        return (self.with_features(features) if features else self).redeclared(
            predictions=(weights, writes(field=str(self.predictions))),
            corrections=(weights, part()),
        )

    def reset(self) -> None:
        self.predictions.fade(0.0)
        self.corrections.fade(0.0)

    def step(self) -> None:
        w, h, x, next_x = self.predictions, self.corrections, self.state, self.next_state
        gamma = 0.0 if self.terminated else self.gamma
        self.td_error = error = self.reward + gamma * w[next_x, 0] - w[x, 0]
        for weights in (w, h):  # each holds its own copy of z
            weights.fade(self.ratio * self.gamma * self.lambda_)
            weights.accumulate(x, 0, self.ratio)
        w.follow_trace(self.alpha * error)
        w.add(next_x, 0, -self.alpha * gamma * (1 - self.lambda_) * h.along_trace())
        h.add(x, 0, -self.beta * h[x, 0])
        h.follow_trace(self.beta * error)
