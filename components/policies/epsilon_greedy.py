"""The greedy and ε-greedy policies."""

from components.policies.policy import Policy, overrides
from components.policies.probabilities import share_among_best
from streams import Table, any_best, parameter, reads


class Greedy(Policy):
    """Always one of the best actions, all equally likely.

        a' = argmax Q(s', ·)

    Sutton and Barto, 2018, section 2.2.
    """

    values: Table = reads("states", "actions")

    def explores(self) -> bool:
        return False

    def exploration(self) -> float:
        """The probability with which `explores` is true."""
        return 0.0

    def tabulate(self, probabilities: Table, logs: Table) -> None:
        share_among_best(self.values[self.next_state], self.exploration(), probabilities, logs)

    def lacks_probabilities(self) -> str | None:
        if overrides(self, "explores", ("exploration",)):
            return "it has its own `explores`, but no `exploration` to give that method's odds"
        return super().lacks_probabilities()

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

    def exploration(self) -> float:
        return self.epsilon


class DecayingEpsilonGreedy(Greedy):
    """ε-greedy that explores less and less.

        ε = min(1, scale / t)

    Auer, Cesa-Bianchi and Fischer, 2002. Their εₙ-greedy, whose regret grows as ln t, has
    `scale` = c K / d², for K actions and a least gap d.
    """

    scale: float = parameter(100.0, low=0)

    def explores(self) -> bool:
        return self.random.uniform() * (self.t + 1) < self.scale

    def exploration(self) -> float:
        return min(1.0, self.scale / (self.t + 1))
