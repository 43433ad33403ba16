"""The softmax, or Boltzmann, policy."""

from math import exp

from components.policies.policy import Policy
from streams import Table, memory, parameter, reads


class Softmax(Policy):
    """Any action, and the better ones more often.

        P(a) ∝ exp(Q(s', a) / temperature)

    Sutton and Barto, 1998, section 2.3.
    """

    temperature: float = parameter(0.1, low=1e-300)
    values: Table = reads("states", "actions")
    weights: Table = memory("actions")

    def step(self) -> None:
        values = self.values[self.next_state]
        best = values.max()
        for action in range(len(values)):
            self.weights[action] = exp((values[action] - best) * (1 / self.temperature))
        drawn = self.weights.sum() * self.random.uniform()
        chosen, passed = 0, 0.0
        for action in range(len(values) - 1):
            passed += self.weights[action]
            chosen += passed <= drawn
        self.next_action = chosen
