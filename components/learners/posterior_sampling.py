"""Thompson sampling for whole worlds."""

from math import inf, sqrt

from components.models.counts import Counts
from components.models.sampled_transitions import SampledTransitions
from streams import Random, Stage, Table, memory, parameter, part, reads, writes


class PosteriorSampling(Stage):
    """PSRL: draws one world from the posterior, solves it, and follows it for an episode.

        P(· | s, a) ~ Dirichlet(C(s, a, ·) + concentration / K), for K states
        R(s, a) ~ N(Σr / (n₀ + n), sigma² / (n₀ + n)), where n₀ = sigma² / prior_sigma²
        Q(s, a) = R(s, a) + γ Σ P(s' | s, a) max Q(s', ·)

    Strens, 2000; Osband, Russo and Van Roy, 2013. Put it between a `CountModel` and a `Greedy`
    policy. Mean rewards are believed to come from N(0, `prior_sigma`²), and `sigma` is the noise of
    one reward. A new world is drawn at each episode, and after `period` steps of one. It is solved
    until no value moves by more than `tolerance` × `prior_sigma`.
    """

    gamma: float = parameter(0.95, low=0, below=1)
    concentration: float = parameter(0.1, above=0, high=1)
    prior_sigma: float = parameter(1.0, low=1e-50, high=1e50)
    sigma: float = parameter(1.0, low=1e-50, high=1e50)
    period: int = parameter(100, low=1)
    tolerance: float = parameter(0.01, low=1e-9)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    pair_count: float = reads()
    """Read so that wiring refuses this stage before its model."""
    counts: Counts = reads()
    values: Table = writes("states", "actions")

    tries: Table[int] = memory("states", "actions")
    earned: Table = memory("states", "actions")
    rewards: Table = memory("states", "actions")
    transitions: SampledTransitions = part()
    state_values: Table = memory("states")
    followed_for: int = memory()
    states: int = memory()
    actions: int = memory()
    """The sizes are state, since loops of a known length are unrolled, which takes minutes."""
    random: Random = part()

    def start(self) -> None:
        self.states, self.actions = self.values.shape

    def reset(self) -> None:
        self.followed_for = 0
        self.draw_world()
        self.solve()

    def step(self) -> None:
        self.tries[self.state, self.action] += 1
        self.earned[self.state, self.action] += self.reward
        self.followed_for += 1
        if self.followed_for >= self.period:
            self.reset()

    def draw_world(self) -> None:
        for pair in range(self.states * self.actions):
            s, a = divmod(pair, self.actions)
            n = (self.sigma / self.prior_sigma) ** 2 + self.tries[s, a]
            noise = self.sigma / sqrt(n) * self.random.normal()
            self.rewards[s, a] = self.earned[s, a] / n + noise
            self.transitions.draw(self.counts, s, a, self.concentration)

    def solve(self) -> None:
        """Value iteration, from the last state to the first. It starts from the last values."""
        largest = inf
        while largest > self.tolerance * self.prior_sigma:
            largest = 0.0
            for pair in range(self.states * self.actions - 1, -1, -1):
                s, a = divmod(pair, self.actions)
                future = self.transitions.expectation(self.counts, s, a, self.state_values)
                self.values[s, a] = self.rewards[s, a] + self.gamma * future
                if a == 0:
                    best = self.values[s].max()
                    largest = max(largest, abs(best - self.state_values[s]) - 1e-12 * abs(best))
                    self.state_values[s] = best
