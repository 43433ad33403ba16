"""Bandits whose arms have fixed means, so that regret is known."""

from typing import Any

from numpy.typing import ArrayLike

from components.arrays import arm_means
from streams import Random, Stage, Table, data, memory, parameter, part, reads, size, writes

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
    """A bandit whose arms have fixed `means`. `gap` is μ* - μ(a), the expected loss of a pull."""

    states: int = size(1)
    actions: int = size()
    means: Table = data("actions")
    best: float = data()
    action: int = reads()
    reward: float = writes()
    gap: float = writes()
    next_state: int = writes()
    random: Random = part()

    def pull(self) -> float:
        """Sets the fields that do not depend on chance, and returns the arm's mean."""
        mean = self.means[self.action]
        self.gap = self.best - mean
        self.next_state = 0
        return mean


class BernoulliBandit(StationaryBandit):
    """Arms that pay 1 or 0: `BernoulliBandit([0.9, 0.6])`.

        r = 1 with probability μ(a), and gap = max μ - μ(a)

    Thompson, 1933. `means` lists μ; `AUER_PROBLEMS` has the usual ones.
    """

    def __init__(self, means: ArrayLike, **settings: Any) -> None:
        arms = arm_means(means, probabilities=True)
        super().__init__(means=arms, best=arms.max(), actions=len(arms), **settings)

    def step(self) -> None:
        self.reward = 1.0 if self.random.uniform() < self.pull() else 0.0


class GaussianArms(StationaryBandit):
    """What bandits with normal noise share."""

    sigma: float = parameter(1.0, low=0)

    def step(self) -> None:
        self.reward = self.pull() + self.sigma * self.random.normal()


class GaussianBandit(GaussianArms):
    """Arms that pay their `means` plus normal noise: `GaussianBandit([1.0, 0.5], sigma=2)`.

        r ~ N(μ(a), sigma²), and gap = max μ - μ(a)

    Sutton and Barto, 2018, section 2.1.
    """

    def __init__(self, means: ArrayLike, **settings: Any) -> None:
        arms = arm_means(means, probabilities=False)
        super().__init__(means=arms, best=arms.max(), actions=len(arms), **settings)


class GaussianTestbed(GaussianArms):
    """The ten-armed testbed: Gaussian arms, whose means each run draws for itself.

        μ(a) ~ N(0, 1), r ~ N(μ(a), sigma²), and gap = max μ - μ(a)

    Sutton and Barto, 2018, section 2.3. `actions` is the number of arms.
    """

    actions: int = size(10)
    means: Table = writes("actions")
    best: float = memory()

    def start(self) -> None:
        for arm in range(self.actions):
            self.means[arm] = self.random.normal()
        self.best = self.means.max()
