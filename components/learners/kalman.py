"""The Bayesian learner of bandits whose arms drift."""

import numpy as np

from streams import Stage, Table, memory, parameter, reads, writes


class KalmanLearner(Stage):
    """A Kalman filter for each action's mean reward: the less sure it is, the faster it learns.

        κ = σ² / (σ² + noise²);  Q ← Q + κ (r - Q);  σ² ← (1 - κ) σ²      for the action taken
        Q ← decay Q + (1 - decay) centre;  σ² ← decay² σ² + drift²        for every action

    Daw et al., 2006. `noise` is the standard deviation of a reward around its mean, and `drift` is
    that of the mean's change in one step. The means begin at N(`prior_mean`, `prior_sigma`²).
    `gain` is κ, and `uncertainty` is σ, which a `ValueSum` can add to the values as a bonus.
    """

    noise: float = parameter(1.0, low=1e-50, high=1e50)
    drift: float = parameter(0.1, low=0, high=1e50)
    decay: float = parameter(1.0, low=0, high=1)
    centre: float = parameter(0.0)
    prior_mean: float = parameter(0.0)
    prior_sigma: float = parameter(1.0, low=0, high=1e50)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    values: Table = writes("states", "actions")
    uncertainty: Table = writes("states", "actions")
    gain: float = writes()
    variance: Table = memory("states", "actions")

    def start(self) -> None:
        self.values.fill(self.prior_mean)
        self.uncertainty.fill(self.prior_sigma)
        self.variance.fill(self.prior_sigma**2)

    def step(self) -> None:
        s, a = self.state, self.action
        self.gain = self.variance[s, a] / (self.variance[s, a] + self.noise**2)
        self.values[s, a] += self.gain * (self.reward - self.values[s, a])
        self.variance[s, a] *= 1 - self.gain

        self.values = self.decay * self.values + (1 - self.decay) * self.centre
        self.variance = self.decay**2 * self.variance + self.drift**2
        self.uncertainty = np.sqrt(self.variance)
