"""The amount of learning."""

from components.signals.error_signal import ErrorSignal
from streams import reads


class WeightChange(ErrorSignal):
    """How much a predictor has just learned.

        curiosity = |Δw| = α |δ|

    After Linke et al., 2020. α is the field `step_size`, which `Autostep` writes and lowers on
    noise. With a fixed α this is only `AbsoluteError`, scaled.
    """

    step_size: float = reads()

    def step(self) -> None:
        self.curiosity = self.step_size * abs(self.td_error)
