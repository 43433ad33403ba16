"""How much of the world a run has seen."""

from streams import Stage, Table, memory, parameter, reads, writes


class Coverage(Stage):
    """`visits[s]` counts arrivals and starts; `coverage` is the share of states with a visit.

    That is a share of `reachable` states, or with 0 of all. `cover_time` is the number of steps
    that it took to reach 1, or until then the steps so far.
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
