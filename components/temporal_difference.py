"""What predictors and learners with eligibility traces share."""

from typing import Self

import numpy as np

from components.traces import Trace
from streams import Stage, Table, option, parameter, part, reads, writes


class TemporalDifference(Stage):
    """Learns action values from one transition at a time. Equations are Ady and Pilarski's."""

    alpha: float = parameter(0.1, above=0, high=1)
    gamma: float = parameter(0.9, low=0, high=1)
    lambda_: float = parameter(0.0, low=0, high=1)
    decay: str = option("gamma_lambda", choices=("gamma_lambda", "lambda"))
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    next_state: int = reads()
    next_action: int = reads()
    terminated: bool = reads(default=False)
    trace: Trace = part()

    def reset(self) -> None:
        self.trace.clear()

    def keeps_traces(self) -> bool:
        """Whether, in any run, a trace outlasts its step."""
        return bool(np.any(self.lambda_ * (1 if self.decay == "lambda" else self.gamma)))

    def without_unused_inputs(self) -> Self:
        """At γ = 0 the future has no weight, so the stage need not wait for it to be known."""
        if np.any(self.gamma) or self.keeps_traces():
            return self
        return self.changed(next_state=self.state, next_action=self.action)

    def learn(self, values: Table, next_value: float, keep_trace: bool) -> float:
        """Moves `values` towards the reward plus the discounted `next_value`; returns the error."""
        future = 0.0 if self.terminated else self.gamma * next_value
        error = self.reward + future - values[self.state, self.action]  # Eq. 4
        decay = self.lambda_ if self.decay == "lambda" else self.gamma * self.lambda_
        decay = decay if keep_trace else 0.0
        self.trace.update(values, self.state, self.action, self.alpha * error, decay)
        return error


class Control(TemporalDifference):
    """Learns the `values` that a policy chooses from."""

    optimism: float = parameter(0.0)
    reward: float = reads(field="curiosity")
    values: Table = writes("states", "actions")

    def start(self) -> None:
        if self.optimism:  # zeros that are never written cost no memory
            self.values.fill(self.optimism)
