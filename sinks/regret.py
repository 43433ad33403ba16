"""What an agent loses by not knowing the best action."""

from streams import Stage, reads, writes


class Regret(Stage):
    """`regret` is the sum so far of the domain's `gap`, μ* - μ(a) (Lai and Robbins, 1985)."""

    gap: float = reads()
    regret: float = writes()

    def step(self) -> None:
        self.regret += self.gap


class OptimalActions(Stage):
    """`optimal_actions` counts the steps so far with no `gap`; `share_optimal` is their share."""

    gap: float = reads()
    optimal_actions: float = writes()
    share_optimal: float = writes()

    def step(self) -> None:
        self.optimal_actions += self.gap == 0
        self.share_optimal = self.optimal_actions / (self.t + 1)
