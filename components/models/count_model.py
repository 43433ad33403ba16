"""The world model that bonuses, signals and the planner share."""

from math import log1p

from components.models.counts import Counts
from streams import Stage, parameter, reads, size, writes


class CountModel(Stage):
    """A model of the world that counts its transitions.

        C ← (1 - forgetting) C everywhere;  C(s, a, s') ← C(s, a, s') + 1

    Modirshanechi, 2023. The four numbers that it writes are this step's counts before the update,
    which is what signals need. `counts` is the whole model, after it. It has room for all the
    `outcomes` that a domain declares, or else for at least `capacity` different transitions.
    """

    forgetting: float = parameter(0.0, low=0, below=1)
    capacity: int = size(250_000)
    state: int = reads()
    action: int = reads()
    next_state: int = reads()
    terminated: bool = reads(default=False)
    counts: Counts = writes()
    transition_count: float = writes()
    """C(s, a, s')"""
    pair_count: float = writes()
    """C(s, a)"""
    state_count: float = writes()
    """C(s')"""
    total_count: float = writes()
    """ΣC"""

    def start(self) -> None:
        self.counts.kept_once, self.counts.log_kept = 1 - self.forgetting, log1p(-self.forgetting)

    def step(self) -> None:
        counts, s, a, following = self.counts, self.state, self.action, self.next_state
        entry = counts.locate(s, a, following)
        self.total_count, self.state_count = counts.total, counts.arrived[following]
        self.pair_count, self.transition_count = counts.tried[s, a], counts.seen[entry]
        counts.add(entry, s, a, following, self.terminated)
