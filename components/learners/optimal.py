"""The agent that knows its world."""

from typing import Any

from components.domains.tabular import TabularMDP
from components.dynamic_programming import optimal_values
from streams import Stage, Table, data, writes


class OptimalValues(Stage):
    """The optimal values of a `domain`, for a greedy policy to use.

        Q*(s, a) = R(s, a) + γ Σ P(s' | s, a) max Q*(s', ·)

    Bellman, 1957. They are found before the run, from the domain's table, for one `gamma`.
    """

    optimal: Table = data("states", "actions")
    values: Table = writes("states", "actions")

    def __init__(self, domain: TabularMDP, gamma: float = 0.95, **settings: Any) -> None:
        super().__init__(optimal=optimal_values(domain, gamma), **settings)

    def start(self) -> None:
        for cell in range(len(self.values.flat)):
            self.values.flat[cell] = self.optimal.flat[cell]

    def step(self) -> None:
        """There is nothing left to learn."""
