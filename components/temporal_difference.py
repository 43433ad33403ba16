"""The base classes of the predictors and learners that use eligibility traces."""

from typing import Self

import numpy as np

from components.features.representation import Features, LinearRule, features_for, weights_for
from components.features.weights import FeatureTrace
from components.traces import Trace
from streams import (
    GraphError,
    Neighbours,
    Table,
    option,
    parameter,
    part,
    reads,
    size,
    writes,
)


class TemporalDifference(LinearRule):
    """Learns action values from one transition at a time. Equations are Ady and Pilarski's.

    In a graph with features, `state` is the features x, and `values[state, action]` is w · x.
    """

    gamma: float = parameter(0.9, low=0, high=1)
    lambda_: float = parameter(0.0, low=0, high=1)
    decay: str = option("gamma_lambda", choices=("gamma_lambda", "lambda"))
    traces: str = option("auto", choices=("auto", "replacing", "accumulating"))
    """With "auto", traces are replacing, except on dense features, where they accumulate."""
    actions: int = size()
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    next_state: int = reads()
    next_action: int = reads()
    terminated: bool = reads(default=False)
    trace: Trace = part()

    def among(self, neighbours: Neighbours) -> Self:
        features = features_for(self, neighbours)
        return self.with_features(features) if features else self

    def with_features(self, features: Features) -> Self:
        stage = super().with_features(features).redeclared(trace=(FeatureTrace, part()))
        accumulates = self.traces == "auto" and features.is_dense
        return stage.changed(traces="accumulating") if accumulates else stage

    def reset(self) -> None:
        self.trace.clear()

    def keeps_traces(self) -> bool:
        """Whether any run's traces last beyond the step in which they are set."""
        factors = self.lambda_, 1 if self.decay == "lambda" else self.gamma
        return bool(np.any(np.logical_and(*factors)))

    def has_uneven_steps(self) -> bool:
        return isinstance(self.trace, Trace) and self.keeps_traces()

    def without_unused_inputs(self) -> Self:
        """A copy that does not read `next_state` or `next_action`, if γ = 0 needs neither."""
        if np.any(self.gamma) or self.keeps_traces():
            return self
        return self.changed(next_state=self.state, next_action=self.action)

    def learn(self, values: Table, next_value: float, keep_trace: bool) -> float:
        """Moves `values` towards the reward plus the discounted `next_value`; returns the error."""
        future = 0.0 if self.terminated else self.gamma * next_value
        error = self.reward + future - values[self.state, self.action]  # Eq. 4
        decay = self.lambda_ if self.decay == "lambda" else self.gamma * self.lambda_
        decay, accumulates = decay if keep_trace else 0.0, self.traces == "accumulating"
        self.trace.update(values, self.state, self.action, self.alpha * error, decay, accumulates)
        return error


class Control(TemporalDifference):
    """The base class of the learners, which learn the `values` that a policy chooses from."""

    optimism: float = parameter(0.0)
    reward: float = reads(field="curiosity")
    values: Table = writes("states", "actions")

    def with_features(self, features: Features) -> Self:
        if features.is_dense and np.any(self.optimism):
            raise GraphError(
                f"{self.name}: with dense features, no weights are known that give every state the "
                "value `optimism`. Leave it at 0, or subtract a constant from the rewards."
            )
        weights = weights_for(features), writes(field=str(self.values))
        return super().with_features(features).redeclared(values=weights)

    def best_value(self, state: int) -> float:
        """max Q(state, ·)"""
        highest = self.values[state, 0]
        for action in range(1, self.actions):
            highest = max(highest, self.values[state, action])
        return highest

    def start(self) -> None:
        if self.optimism:  # zeros that are never written cost no memory
            self.values.fill(self.optimism)
