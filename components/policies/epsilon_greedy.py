"""The ε-greedy policy."""

from math import inf

from components.policies.policy import Policy, any_at_least
from streams import Table, parameter, reads


class EpsilonGreedy(Policy):
    """With probability ε any action, and otherwise one of the best (Sutton and Barto, 1998)."""

    epsilon: float = parameter(0.1, low=0, high=1)
    values: Table = reads("states", "actions")

    def step(self) -> None:
        values = self.values[self.next_state]
        best = values.max()
        explore = self.random.uniform() < self.epsilon
        self.next_action = any_at_least(-inf if explore else best, values, self.random)
