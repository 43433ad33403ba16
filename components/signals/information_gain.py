"""Information gain."""

from math import log1p

from components.signals.surprise import TransitionSignal


class InformationGain(TransitionSignal):
    """How far this step moves the prediction: KL(P̂ before ‖ P̂ after) (Modirshanechi's lecture).

    All outcomes but one shrink by the same factor, which leaves ln(1 + 1/x₀) - θ ln(1 + 1/x₁).
    """

    def step(self) -> None:
        x1, x0 = self.posterior()
        self.curiosity = log1p(1 / x0) - x1 / x0 * log1p(1 / x1)
