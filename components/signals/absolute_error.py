"""The plainest signal from a predictor."""

from components.signals.error_signal import ErrorSignal


class AbsoluteError(ErrorSignal):
    """The size of a predictor's error. Noise keeps it high for ever.

        curiosity = |δ|

    Schmidhuber, 1991.
    """

    def step(self) -> None:
        self.curiosity = abs(self.td_error)
