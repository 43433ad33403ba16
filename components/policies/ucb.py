"""Optimism in the face of uncertainty."""

from math import inf, log, sqrt

from components.policies.index import IndexPolicy
from streams import parameter


class UCB1(IndexPolicy):
    """Each action once, then the highest Q + c √(ln t / n), after t steps with n of this action.

    c = √2 is Auer, Cesa-Bianchi and Fischer's (2002) UCB1, for rewards from 0 to 1.
    """

    c: float = parameter(sqrt(2), low=0)

    def score(self, mean: float, tries: int) -> float:
        bound = mean + self.c * sqrt(log(self.t + 1) / max(tries, 1))
        return bound if tries else inf
