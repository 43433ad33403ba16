"""What an agent loses by not knowing the best action."""

from streams import Stage, reads, writes


class Regret(Stage):
    """The expected reward lost so far by not taking the best action.

        regret = Σ gap, where the domain's gap is μ* − μ(a)

    Lai and Robbins (1985).
    """

    gap: float = reads()
    regret: float = writes()

    def step(self) -> None:
        self.regret += self.gap


class OptimalActions(Stage):
    """How many of the actions so far were among the best, and their share.

    optimal_actions = Σ [gap = 0]
    share_optimal = optimal_actions / (t + 1)
    """

    gap: float = reads()
    optimal_actions: float = writes()
    share_optimal: float = writes()

    def step(self) -> None:
        self.optimal_actions += self.gap == 0
        self.share_optimal = self.optimal_actions / (self.t + 1)
