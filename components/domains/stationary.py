"""Bandits whose arms have fixed means, so that regret is known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streams import (
    GraphError,
    Random,
    Stage,
    Table,
    data,
    memory,
    parameter,
    part,
    reads,
    size,
    writes,
)

AUER_PROBLEMS = {
    1: (0.9, 0.6),
    2: (0.9, 0.8),
    3: (0.55, 0.45),
    11: (0.9, *[0.6] * 9),
    12: (0.9, *[0.8] * 3, *[0.7] * 3, *[0.6] * 3),
    13: (0.9, *[0.8] * 9),
    14: (0.55, *[0.45] * 9),
}
"""The means of Auer, Cesa-Bianchi and Fischer's (2002) seven Bernoulli bandits, by their number."""


class StationaryBandit(Stage):
    """One state, and arms with fixed `means`. `gap` is μ* - μ(a), the expected loss."""

    states: int = size(1)
    actions: int = size()
    means: Table = data("actions")
    action: int = reads()
    reward: float = writes()
    gap: float = writes()
    next_state: int = writes()
    best: float = memory()
    random: Random = part()

    def __init__(self, means: ArrayLike, **settings: Any) -> None:
        arms = self._fields["means"].accept(type(self).__name__, means)
        if arms.ndim != 1 or not len(arms):
            raise GraphError(f"means is a list with a number for each arm, not {means!r:.60}.")
        super().__init__(means=arms, actions=len(arms), **settings)

    def start(self) -> None:
        self.best = self.means.max()

    def pull(self) -> float:
        """Sets the fields that do not depend on chance, and returns the arm's mean."""
        mean = self.means[self.action]
        self.gap = self.best - mean
        self.next_state = 0
        return mean


class BernoulliBandit(StationaryBandit):
    """Each arm pays 1 with its own probability, and otherwise 0: `BernoulliBandit([0.9, 0.6])`."""

    def __init__(self, means: ArrayLike, **settings: Any) -> None:
        super().__init__(means, **settings)
        given = np.asarray(self.means)
        if len(outside := given[(given < 0) | (given > 1)]):
            raise GraphError(f"A Bernoulli arm's mean is from 0 to 1, not {outside[0]}.")

    def step(self) -> None:
        self.reward = 1.0 if self.random.uniform() < self.pull() else 0.0


class GaussianBandit(StationaryBandit):
    """Each arm pays its mean plus N(0, sigma²): `GaussianBandit([1.0, 0.5], sigma=2)`."""

    sigma: float = parameter(1.0, low=0)

    def step(self) -> None:
        self.reward = self.pull() + self.sigma * self.random.normal()


class GaussianTestbed(GaussianBandit):
    """Ten Gaussian arms, with means from N(0, 1) for each run (Sutton and Barto, 2018, 2.3)."""

    actions: int = size(10)
    means: Table = writes("actions")

    def __init__(self, **settings: Any) -> None:
        Stage.__init__(self, **settings)

    def start(self) -> None:
        for arm in range(self.actions):
            self.means[arm] = self.random.normal()
        StationaryBandit.start(self)
