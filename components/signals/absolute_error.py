"""The plainest signal from a predictor."""

from streams import Stage, reads, writes


class AbsoluteError(Stage):
    """The size of a predictor's error. Noise keeps it high for ever.

        curiosity = |δ|

    Schmidhuber, 1991.
    """

    td_error: float = reads()
    curiosity: float = writes()

    def step(self) -> None:
        self.curiosity = abs(self.td_error)
