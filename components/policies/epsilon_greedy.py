"""The greedy and ε-greedy policies."""

from math import inf

from components.policies.policy import Policy, any_at_least
from streams import Table, parameter, reads


class Greedy(Policy):
    """One of the actions with the highest value, all equally likely."""

    values: Table = reads("states", "actions")

    def explores(self) -> bool:
        return False

    def step(self) -> None:
        values = self.values[self.next_state]
        best = values.max()
        self.next_action = any_at_least(-inf if self.explores() else best, values, self.random)


class EpsilonGreedy(Greedy):
    """With probability ε any action, and otherwise one of the best (Sutton and Barto, 1998)."""

    epsilon: float = parameter(0.1, low=0, high=1)

    def explores(self) -> bool:
        return self.random.uniform() < self.epsilon


class DecayingEpsilonGreedy(Greedy):
    """ε-greedy with ε = min(1, scale / t) after t steps.

    With scale = c K / d² for K actions and a least gap d, it is the εₙ-greedy of Auer,
    Cesa-Bianchi and Fischer (2002), whose regret grows as ln t.
    """

    scale: float = parameter(100.0, low=0)

    def explores(self) -> bool:
        return self.random.uniform() * (self.t + 1) < self.scale
