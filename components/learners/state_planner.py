"""Planning on rewards that change everywhere at once."""

import numpy as np

from streams import Stage, Table, memory, parameter, reads, writes


class StatePlanner(Stage):
    """Model-based values of what every state would pay now, such as its present novelty.

        Q(s, a) = Σ P̂(s' | s, a) (R(s') + γ U(s'))
        U(s) ← max Q(s, ·), for the `backups` states where that changes U most, one after another

    Xu et al., 2021. P̂ is a `ChangeModel`'s. R is the table of `StateRewards`, or with
    `state_rewards="state_novelty"` that of `StateNovelty`. U begins at `optimism`. The agent plans
    as if no state ended an episode. A step takes time in proportion to the size of P̂, so for a
    large world use `Planner`, which keeps the last reward that each pair received.
    """

    gamma: float = parameter(0.9, low=0, below=1)
    optimism: float = parameter(0.0)
    backups: int = parameter(10, low=0)
    model: Table = reads("states", "actions", "states")
    state_rewards: Table = reads("states")
    values: Table = writes("states", "actions")
    state_values: Table = memory("states")

    def start(self) -> None:
        self.values.fill(self.optimism)
        self.state_values.fill(self.optimism)

    def step(self) -> None:
        arriving = self.state_rewards + self.gamma * self.state_values
        self.values = (self.model * arriving).sum(axis=2)
        for _ in range(self.backups):
            changes = self.values.max(axis=1) - self.state_values
            s = np.abs(changes).argmax()
            self.state_values[s] += changes[s]
            self.values += self.gamma * changes[s] * self.model[:, :, s]
