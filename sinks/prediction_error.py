"""The size of a predictor's errors."""

from math import sqrt

from streams import Stage, memory, reads, writes


class RMSError(Stage):
    """`rms_td_error` is the root of the mean squared `td_error` so far."""

    td_error: float = reads()
    rms_td_error: float = writes()
    squares: float = memory()

    def step(self) -> None:
        self.squares += self.td_error**2
        self.rms_td_error = sqrt(self.squares * (1 / (self.t + 1)))
