"""Optimism in the face of uncertainty."""

from math import inf, log, sqrt

from components.policies.index import IndexPolicy
from streams import parameter


class UCB1(IndexPolicy):
    """The action with the highest upper confidence bound, once each has been tried.

        a' = argmax Q(a) + c √(ln t / n(a))

    Auer, Cesa-Bianchi and Fischer, 2002. Their `c`, √2, is for rewards from 0 to 1.
    """

    c: float = parameter(sqrt(2), low=0)

    def score(self, mean: float, tries: int) -> float:
        bound = mean + self.c * sqrt(log(self.t + 1) / max(tries, 1))
        return bound if tries else inf
