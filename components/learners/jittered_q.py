"""Q-learning from a random start."""

from components.learners.watkins_q import WatkinsQ
from streams import Random, parameter, part


class JitteredQ(WatkinsQ):
    """`WatkinsQ` whose values start within ±`jitter` of `optimism`, as Singh et al. (2009) have it.

    Equal values make a greedy policy a random walk. Unequal ones make it repeat itself.
    """

    jitter: float = parameter(0.001, low=0)
    random: Random = part()

    def start(self) -> None:
        for cell in range(len(self.values.flat)):
            self.values.flat[cell] = self.optimism + self.jitter * (2 * self.random.uniform() - 1)
