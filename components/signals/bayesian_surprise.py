"""Bayesian surprise about a prediction."""

from math import log1p

from components.signals.error_signal import ErrorSignal
from streams import Table, memory, parameter, reads


class BayesianSurprise(ErrorSignal):
    """How far a predictor's error δ moves the belief N(prediction, P) about this pair's mean.

        k = P / (P + noise);  the mean moves by k δ;  P ← (1 - k) P + drift
        curiosity = KL(after ‖ before) = ½ ((k δ)² / P - k + ln(1 + P / noise))

    Itti and Baldi, 2009. All three settings are variances. P starts at `prior`, `noise` is that of
    one observation, and `drift` is how much the true mean may change from one try to the next.
    Without drift the signal fades as 1 / n, on noise too.
    """

    prior: float = parameter(1.0, low=1e-50, high=1e50)
    noise: float = parameter(1.0, low=1e-50, high=1e50)
    drift: float = parameter(0.0, low=0, high=1e50)
    state: int = reads()
    action: int = reads()
    variances: Table = memory("states", "actions")

    def step(self) -> None:
        variance = self.variances[self.state, self.action] or self.prior
        gain = variance / (variance + self.noise)
        shift = gain * self.td_error
        self.curiosity = (shift**2 / variance - gain + log1p(variance / self.noise)) / 2
        self.variances[self.state, self.action] = gain * self.noise + self.drift
