"""How much of the world a run has seen."""

from streams import Stage, Table, memory, parameter, reads, writes


class Coverage(Stage):
    """The share of the states that a run has visited, and how long it took to visit them all.

        coverage = |{s : visits(s) > 0}| / reachable

    `visits` counts how often the run has arrived in each state, or has started an episode there.
    `cover_time` is the number of steps that `coverage` took to reach 1. While `coverage` is below
    1, `cover_time` is the number of steps so far.

    - `reachable`: the number of states that can be reached. The default, 0, means all the states.
    """

    reachable: int = parameter(0, low=0)
    next_state: int = reads()
    visits: Table[int] = writes("states")
    coverage: float = writes()
    cover_time: int = writes()
    seen: int = memory()

    def reset(self) -> None:
        if not self.visits[self.next_state]:
            self.seen += 1
            self.coverage = self.seen / (self.reachable or len(self.visits))
            if self.coverage > 1:
                raise ValueError("The run has visited more states than Coverage's reachable.")
        self.visits[self.next_state] += 1

    def step(self) -> None:
        self.cover_time += self.coverage < 1
        self.reset()
