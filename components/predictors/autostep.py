"""A predictor that can tell whether it is making progress."""

from math import exp
from typing import Self

from components.features.representation import Coding, features_for
from streams import Neighbours, Stage, Table, memory, option, parameter, part, reads, writes


class Autostep(Stage):
    """Predicts each pair's next `reward`, with a step size of its own that it adapts.

        δ = r - w · x;  α ← α exp(meta_rate × δ x h / v);  α ← α / max(1, α · x²);  w ← w + α δ x

    Mahmood et al., 2012. x is the features; in a table, it is 1 for the pair just tried. Each
    weight has its own α, which starts at `alpha` and changes only when its feature is not 0. h
    traces the recent changes of w, and v is the largest |δ x h| of about `span` tries. So α grows
    while errors agree in sign, and shrinks on noise. At a `meta_rate` of 0 it is `TDLambda` with γ
    = 0.
    """

    alpha: float = parameter(1.0, above=0, high=1)
    meta_rate: float = parameter(0.1, low=0, high=1)
    span: float = parameter(100.0, low=1)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    td_error: float = writes()
    step_size: float = writes()
    predictions: Table = writes("states", "actions")
    step_sizes: Table = memory("states", "actions")
    changes: Table = memory("states", "actions")
    scales: Table = memory("states", "actions")
    coding: Coding = part()

    def among(self, neighbours: Neighbours) -> Self:
        if (features := features_for(self, neighbours)) is None:
            return self
        rows = int, option(features.count)  # each table has a row for each feature
        return features.read_by(self).redeclared(states=rows, coding=(features.coding, part()))

    def step(self) -> None:
        a, places = self.action, range(self.coding.count(self.state))
        error, moved = self.reward, 0.0
        for place in places:
            i, x = self.coding.entry(self.state, place)
            error -= self.predictions[i, a] * x
        for place in places:
            i, x = self.coding.entry(self.state, place)
            moved += self.adapt(i, x, error) * x**2
        for place in places:
            i, x = self.coding.entry(self.state, place)
            alpha = self.step_sizes[i, a] / (max(moved, 1.0) if x else 1.0)
            self.predictions[i, a] += alpha * error * x
            self.changes[i, a] += alpha * x * (error - x * self.changes[i, a])
            self.step_sizes[i, a] = alpha
        self.td_error, self.step_size = error, min(moved, 1.0)

    def adapt(self, i: int, x: float, error: float) -> float:
        """Updates the step size of feature i, whose value is x, and returns it."""
        a = self.action
        alpha, h, v = self.step_sizes[i, a] or self.alpha, x * self.changes[i, a], self.scales[i, a]
        v = max(abs(error * h), v + alpha * x**2 / self.span * (abs(error * h) - v))
        if error * h:
            alpha *= exp(self.meta_rate * error * h / v)
        self.step_sizes[i, a], self.scales[i, a] = alpha, v
        return alpha
