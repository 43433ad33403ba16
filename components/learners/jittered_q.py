"""Q-learning from a random start."""

from components.learners.watkins_q import WatkinsQ
from streams import Random, parameter, part


class JitteredQ(WatkinsQ):
    """`WatkinsQ` from a random start.

        Q₀(s, a) ~ U(optimism - jitter, optimism + jitter)

    Singh, Lewis and Barto, 2009. Equal values make a greedy policy a random walk, and unequal ones
    make it repeat itself.
    """

    jitter: float = parameter(0.001, low=0)
    random: Random = part()

    def start(self) -> None:
        self.values.fill(self.optimism)
        for cell in range(len(self.values.flat)):
            self.values.flat[cell] += self.jitter * (2 * self.random.uniform() - 1)
