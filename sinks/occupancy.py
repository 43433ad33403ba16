"""Time spent in one part of the world."""

from streams import Stage, Table, data, reads, writes


class Occupancy(Stage):
    """The number of steps that have ended in one part of the world.

        occupancy ← occupancy + region(s′)

    - `region`: a flag for each state.
    """

    region: Table[bool] = data("states")
    next_state: int = reads()
    occupancy: int = writes()

    def step(self) -> None:
        self.occupancy += self.region[self.next_state]
