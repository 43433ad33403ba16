"""The softmax, or Boltzmann, policy."""

from math import exp, log

from components.policies.policy import Policy
from components.policies.probabilities import any_by_weight
from streams import Table, memory, parameter, reads


class Exponential(Policy):
    """The base of policies with P(a) ∝ exp(β Q(s', a)). A subclass supplies β, the `sharpness`."""

    values: Table = reads("states", "actions")
    weights: Table = memory("actions")

    def sharpness(self) -> float:
        raise NotImplementedError

    def exponent(self, action: int, best: float) -> float:
        """With the `best` value subtracted, no weight overflows, and one of them is 1."""
        return (self.values[self.next_state, action] - best) * self.sharpness()

    def weigh(self) -> float:
        """Fills in the `weights`, and returns the best value."""
        best = self.values[self.next_state].max()
        for action in range(len(self.weights)):
            self.weights[action] = exp(self.exponent(action, best))
        return best

    def step(self) -> None:
        self.weigh()
        self.next_action = any_by_weight(self.weights, self.random)

    def tabulate(self, probabilities: Table, logs: Table) -> None:
        best = self.weigh()
        total = self.weights.sum()
        share, log_total = 1 / total, log(total)
        for action in range(len(probabilities)):
            probabilities[action] = self.weights[action] * share
            logs[action] = self.exponent(action, best) - log_total


class Softmax(Exponential):
    """Any action, and the better ones more often.

        P(a) ∝ exp(Q(s', a) / temperature)

    Sutton and Barto, 1998, section 2.3.
    """

    temperature: float = parameter(0.1, low=1e-300)

    def sharpness(self) -> float:
        return 1 / self.temperature


class Logit(Exponential):
    """The softmax as models of people have it, with an inverse temperature β that may be 0.

        P(a) ∝ exp(β Q(s', a))

    Daw, 2011.
    """

    beta: float = parameter(1.0, low=0)

    def sharpness(self) -> float:
        return self.beta
