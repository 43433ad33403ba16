"""The softmax, or Boltzmann, policy."""

from components.policies.policy import Policy
from streams import Table, memory, parameter, reads
from streams.elementary import exp


class Softmax(Policy):
    """Action a with probability proportional to exp(Q(a) / τ) (Sutton and Barto, 1998, 2.3)."""

    temperature: float = parameter(0.1, low=1e-300)
    values: Table = reads("states", "actions")
    cumulative: Table = memory("actions")

    def step(self) -> None:
        values = self.values[self.next_state]
        best, total = values.max(), 0.0
        for action in range(len(values)):
            total += exp((values[action] - best) * (1 / self.temperature))
            self.cumulative[action] = total
        drawn, chosen = total * self.random.uniform(), 0
        for action in range(len(values) - 1):
            chosen += self.cumulative[action] <= drawn
        self.next_action = chosen
