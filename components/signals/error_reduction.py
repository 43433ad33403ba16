"""Learning progress."""

from components.signals.error_signal import ErrorSignal
from streams import Table, memory, parameter, reads


class ErrorReduction(ErrorSignal):
    """Learning progress: how much smaller a predictor's error is than it has been here.

        curiosity = ē(s, a) - |δ|;  ē ← ē + rate (|δ| - ē)

    Schmidhuber, 1991. ē starts at the pair's first |δ|, which earns 0. At a `rate` of 1 the signal
    is the last error less this one.
    """

    rate: float = parameter(0.1, above=0, high=1)
    state: int = reads()
    action: int = reads()
    usual: Table = memory("states", "actions", initial=-1)

    def step(self) -> None:
        error, usual = abs(self.td_error), self.usual[self.state, self.action]
        usual = error if usual < 0 else usual
        self.curiosity = usual - error
        self.usual[self.state, self.action] = usual + self.rate * (error - usual)
