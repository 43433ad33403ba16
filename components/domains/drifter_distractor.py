"""Four signals to predict, of which only one is worth watching."""

from math import sqrt

from components.domains.arms import RandomWalk
from streams import Random, Stage, Table, part, reads, size, writes

DRIFTER, CONSTANT = 2, 3


class DrifterDistractor(Stage):
    """Four signals to predict: two noises, a random walk and a constant.

        r(0), r(1) ~ N(0, 1);  r(2) ← r(2) + N(0, 0.1), within ±50;  r(3) ~ U(-50, 50), once a run

    After Linke et al., 2020. Each action watches one signal, whose value becomes the `reward`.
    `means` holds each signal's current expected value, which a perfect predictor would predict.
    """

    states: int = size(1)
    actions: int = size(4)
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    means: Table = writes("actions")
    drifter: RandomWalk = part(RandomWalk(sigma=sqrt(0.1)))
    random: Random = part()

    def start(self) -> None:
        self.means[CONSTANT] = 100 * self.random.uniform() - 50

    def step(self) -> None:
        self.means[DRIFTER] = self.drifter.pay(self.action == DRIFTER)
        noise = self.random.normal()
        self.reward = self.means[self.action] + (noise if self.action < DRIFTER else 0.0)
        self.next_state = 0
