"""The greedy and ε-greedy policies."""

from components.policies.policy import Policy
from streams import Table, any_best, parameter, reads


class Greedy(Policy):
    """Always one of the best actions, all equally likely.

        a' = argmax Q(s', ·)

    Sutton and Barto, 2018, section 2.2.
    """

    values: Table = reads("states", "actions")

    def explores(self) -> bool:
        return False

    def step(self) -> None:
        self.next_action = any_best(self.values[self.next_state], self.random, self.explores())


class EpsilonGreedy(Greedy):
    """Mostly one of the best actions, and now and then any.

        a' = any action with probability ε, and otherwise argmax Q(s', ·)

    Sutton and Barto, 2018, section 2.2.
    """

    epsilon: float = parameter(0.1, low=0, high=1)

    def explores(self) -> bool:
        return self.random.uniform() < self.epsilon


class DecayingEpsilonGreedy(Greedy):
    """ε-greedy that explores less and less.

        ε = min(1, scale / t)

    Auer, Cesa-Bianchi and Fischer, 2002. Their εₙ-greedy, whose regret grows as ln t, has
    `scale` = c K / d², for K actions and a least gap d.
    """

    scale: float = parameter(100.0, low=0)

    def explores(self) -> bool:
        return self.random.uniform() * (self.t + 1) < self.scale
