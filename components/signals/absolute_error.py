"""The plainest signal from a predictor."""

from streams import Stage, reads, writes


class AbsoluteError(Stage):
    """|δ| (Schmidhuber, 1991). Noise keeps it high for ever."""

    td_error: float = reads()
    curiosity: float = writes()

    def step(self) -> None:
        self.curiosity = abs(self.td_error)
