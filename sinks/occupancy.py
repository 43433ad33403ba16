"""Time spent in one part of the world."""

from streams import Stage, Table, data, reads, writes


class Occupancy(Stage):
    """`occupancy` counts the steps that ended in a state flagged by `region`."""

    region: Table[bool] = data("states")
    next_state: int = reads()
    occupancy: int = writes()

    def step(self) -> None:
        self.occupancy += self.region[self.next_state]
