"""The amount of learning."""

from streams import Stage, reads, writes


class WeightChange(Stage):
    """|Δw| = α |δ|, for a predictor that writes its `step_size` (Linke et al., 2020).

    `Autostep` does, and lowers it on noise. With a fixed α this is only `AbsoluteError`, scaled.
    """

    step_size: float = reads()
    td_error: float = reads()
    curiosity: float = writes()

    def step(self) -> None:
        self.curiosity = self.step_size * abs(self.td_error)
