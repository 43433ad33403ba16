"""Thompson sampling: draw each action's mean from its posterior, and take the highest."""

from math import sqrt
from typing import Any

from components.policies.index import IndexPolicy
from streams import parameter

FLAT = 1e50
"""The standard deviation of a prior that says nothing."""


class BetaThompson(IndexPolicy):
    """Thompson sampling for rewards from 0 to 1.

        a' = argmax θ(a), where θ(a) ~ Beta(prior + n Q, prior + n (1 - Q))

    Thompson, 1933. A value Q outside 0 to 1 fails the run.
    """

    prior: float = parameter(1.0, low=0.1)

    def score(self, mean: float, tries: int) -> float:
        if not 0 <= mean <= 1:
            raise ValueError("Rewards must be from 0 to 1. Use GaussianThompson for others.")
        return self.random.beta(self.prior + tries * mean, self.prior + tries * (1 - mean))


class GaussianThompson(IndexPolicy):
    """Thompson sampling for rewards with normal noise.

        a' = argmax θ(a), where θ(a) ~ N((n₀ prior_mean + n Q) / (n₀ + n), sigma² / (n₀ + n))
        n₀ = sigma² / prior_sigma²

    Russo et al., 2018. `sigma` is the noise's standard deviation. The arms' means are believed to
    come from N(`prior_mean`, `prior_sigma`²). With neither given the prior is flat, which suits
    rewards of any size; a `prior_mean` alone has a `prior_sigma` of 1.
    """

    sigma: float = parameter(1.0, low=1e-50, high=1e50)
    prior_mean: float = parameter(0.0)
    prior_sigma: float = parameter(FLAT, low=1e-50, high=FLAT)

    def __init__(self, **settings: Any) -> None:
        if "prior_mean" in settings:
            settings.setdefault("prior_sigma", 1.0)
        super().__init__(**settings)

    def score(self, mean: float, tries: int) -> float:
        prior = (self.sigma / self.prior_sigma) ** 2
        share = 1 / (prior + tries)
        centre = (prior * self.prior_mean + tries * mean) * share
        return centre + self.sigma * sqrt(share) * self.random.normal()
