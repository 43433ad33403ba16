"""Information gain."""

from math import log1p

from components.signals.surprise import TransitionSignal


class InformationGain(TransitionSignal):
    """How far this step moves a `CountModel`'s prediction.

        curiosity = KL(P̂ before ‖ P̂ after) = ln(1 + 1/x₀) - (x₁/x₀) ln(1 + 1/x₁)
        x₁ = concentration / K + C(s, a, s') and x₀ = concentration + C(s, a), for K states

    Modirshanechi, 2023. `concentration` is the number of tries that the prior is worth.
    """

    def step(self) -> None:
        x1, x0 = self.posterior()
        self.curiosity = log1p(1 / x0) - x1 / x0 * log1p(1 / x1)
