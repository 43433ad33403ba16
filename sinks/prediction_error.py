"""The size of a predictor's errors."""

from math import sqrt

from streams import Stage, memory, reads, writes


class RMSError(Stage):
    """The root mean square of a predictor's errors so far.

    rms_td_error = √(Σ δ² / (t + 1))
    """

    td_error: float = reads()
    rms_td_error: float = writes()
    squares: float = memory()

    def step(self) -> None:
        self.squares += self.td_error**2
        self.rms_td_error = sqrt(self.squares * (1 / (self.t + 1)))
