"""Transition surprise, and the prediction that it is measured against."""

from math import log

from streams import Stage, parameter, reads, size, writes


class TransitionSignal(Stage):
    """A signal about the prediction θ = x₁ / x₀ that a `CountModel` made of this transition.

    The Dirichlet prior is worth `concentration` tries, spread evenly over the K states.
    """

    concentration: float = parameter(1.0, low=1e-100)
    states: int = size()
    transition_count: float = reads()
    pair_count: float = reads()
    curiosity: float = writes()

    def posterior(self) -> tuple[float, float]:
        """x₁ = ε + C(s, a, s') and x₀ = εK + C(s, a), where ε = concentration / K."""
        each = self.concentration * (1 / self.states)
        return each + self.transition_count, self.concentration + self.pair_count


class Surprise(TransitionSignal):
    """How unlikely this step was, by a `CountModel`. Where chance decides s', it never fades.

        curiosity = -ln P̂(s' | s, a) = ln(x₀ / x₁)
        x₁ = concentration / K + C(s, a, s') and x₀ = concentration + C(s, a), for K states

    Modirshanechi, 2023. `concentration` is the number of tries that the prior is worth.
    """

    def step(self) -> None:
        x1, x0 = self.posterior()
        self.curiosity = log(x0 / x1)
