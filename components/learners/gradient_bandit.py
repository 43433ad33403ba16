"""A learner of preferences, and not of values."""

from typing import Self

import numpy as np

from components.policies.softmax import Softmax
from streams import GraphError, Neighbours, Stage, Table, memory, option, parameter, reads, writes


class GradientBandit(Stage):
    """Moves each action's preference H up the gradient of the expected reward.

        H(b) ← H(b) + α (r - r̄) (1[b = a] - π(b)), where π = softmax(H)

    Sutton and Barto, 2018, section 2.8. H is the field `values`. Put the stage before
    `Softmax(temperature=1)`, which is π. r̄ is the state's mean reward, this one included; without
    the `baseline` it is 0.
    """

    alpha: float = parameter(0.1, above=0)
    baseline: bool = option(True)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    values: Table = writes("states", "actions")
    visits: Table[int] = memory("states")
    mean_reward: Table = memory("states")
    weights: Table = memory("actions")

    def among(self, neighbours: Neighbours) -> Self:
        policy = neighbours.writer("next_action")
        if isinstance(policy, Softmax) and np.any(policy.temperature != 1):
            raise GraphError(f"{self.name} is the gradient of Softmax(temperature=1). Use that.")
        return self

    def step(self) -> None:
        s, preferences = self.state, self.values[self.state]
        self.visits[s] += 1
        self.mean_reward[s] += (self.reward - self.mean_reward[s]) / self.visits[s]
        advantage = self.reward - self.mean_reward[s] if self.baseline else self.reward
        self.weights = np.exp(preferences - preferences.max())
        is_taken = np.arange(len(preferences)) == self.action
        preferences += self.alpha * advantage * (is_taken - 1 / self.weights.sum() * self.weights)
