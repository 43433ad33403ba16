"""The change in a predictor's uncertainty."""

from components.signals.error_signal import ErrorSignal
from streams import Table, memory, parameter, reads


class UncertaintyChange(ErrorSignal):
    """How much the spread of a predictor's errors at this pair has just changed.

        curiosity = |Δv|, where v ← v + rate (δ² - v)

    After Linke et al., 2020. v is the predictor's uncertainty: its recent mean squared error. The
    rate is 1 / n until that falls to `rate`, so with a `rate` of 0 the signal fades on noise.
    """

    rate: float = parameter(0.0, low=0, high=1)
    state: int = reads()
    action: int = reads()
    tries: Table[int] = memory("states", "actions")
    variances: Table = memory("states", "actions")

    def step(self) -> None:
        s, a = self.state, self.action
        self.tries[s, a] += 1
        change = max(self.rate, 1 / self.tries[s, a]) * (self.td_error**2 - self.variances[s, a])
        self.variances[s, a] += change
        self.curiosity = abs(change)
