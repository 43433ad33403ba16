"""Thompson sampling: draw each action's mean from its posterior, and take the highest."""

from math import sqrt

from components.policies.index import IndexPolicy
from streams import parameter


class BetaThompson(IndexPolicy):
    """For rewards from 0 to 1: draws from Beta(prior + n Q, prior + n (1 - Q)) (Thompson, 1933).

    A value outside that range fails the run.
    """

    prior: float = parameter(1.0, low=0.1)

    def score(self, mean: float, tries: int) -> float:
        if not 0 <= mean <= 1:
            raise ValueError("Rewards must be from 0 to 1. Use GaussianThompson for others.")
        return self.random.beta(self.prior + tries * mean, self.prior + tries * (1 - mean))


class GaussianThompson(IndexPolicy):
    """For rewards with noise N(0, sigma²), and means from N(`prior_mean`, `prior_sigma`²).

    The prior counts as n₀ = sigma² / prior_sigma² samples, so the posterior is
    N((n₀ prior_mean + n Q) / (n₀ + n), sigma² / (n₀ + n)) (Russo et al., 2018).
    """

    sigma: float = parameter(1.0, above=0)
    prior_mean: float = parameter(0.0)
    prior_sigma: float = parameter(1.0, above=0)

    def score(self, mean: float, tries: int) -> float:
        prior = (self.sigma / self.prior_sigma) ** 2
        share = 1 / (prior + tries)
        centre = (prior * self.prior_mean + tries * mean) * share
        return centre + self.sigma * sqrt(share) * self.random.normal()
