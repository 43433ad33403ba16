"""Thompson sampling: draw each action's mean from its posterior, and take the highest."""

from math import sqrt
from typing import Any

from components.policies.beta_tail import EDGE, MASS, fit_roof, propose
from components.policies.index import IndexPolicy
from components.policies.policy import Policy
from streams import Table, memory, parameter, reads

MEAN, TRIES = 3, 4
"""After a roof's own cells comes the record that it was fitted to."""
FLAT = 1e50
"""The standard deviation of a prior that says nothing."""


class BetaThompson(Policy):
    """Thompson sampling for rewards from 0 to 1.

        a' = argmax θ(a), where θ(a) ~ Beta(prior + n Q, prior + n (1 - Q))

    Thompson, 1933. A value Q outside 0 to 1 fails the run. The last choice is drawn first, and an
    action that can hardly beat it is drawn from its tail alone, which changes no chance.
    """

    prior: float = parameter(1.0, low=0.1)
    values: Table = reads("states", "actions")
    tries: Table[int] = reads("states", "actions")
    roofs: Table = memory("states", "actions", 5, initial=-1)

    def posterior(self, action: int) -> tuple[float, float]:
        mean, tries = self.values[self.next_state, action], self.tries[self.next_state, action]
        if not 0 <= mean <= 1:
            raise ValueError("Rewards must be from 0 to 1. Use GaussianThompson for others.")
        return self.prior + tries * mean, self.prior + tries * (1 - mean)

    def step(self) -> None:
        values, tries = self.values[self.next_state], self.tries[self.next_state]
        first, equals = self.next_action, 1
        a, b = self.posterior(first)
        best = self.random.beta(a, b)
        # One number serves every roof until one proposes: `spared` is the chance that none has.
        luck, spared = self.random.uniform(), 1.0
        for action in range(len(values)):
            if action == first:
                continue
            roof, mean, n = self.roofs[self.next_state, action], values[action], tries[action]
            covered = (mean == roof[MEAN]) & (n == roof[TRIES]) & (roof[EDGE] < best)
            if not covered:
                a, b = self.posterior(action)
                covered = fit_roof(roof, a, b, best)
                if covered:
                    roof[MEAN], roof[TRIES] = mean, n
            if covered:
                spared *= 1 - roof[MASS]
                if luck < spared:
                    continue
                luck, spared = self.random.uniform(), 1.0
            a, b = self.posterior(action)
            drawn = propose(roof, a, b, best, self.random) if covered else self.random.beta(a, b)
            equals = 1 if drawn > best else equals + (drawn == best)
            if drawn > best or (drawn == best and self.random.integer(equals) == 0):
                best, self.next_action = drawn, action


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
