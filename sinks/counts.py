"""How often each action was taken."""

from streams import Stage, Table, reads, writes


class ActionCounts(Stage):
    """`counts[s, a]` is the number of steps so far at which action a was taken in state s."""

    state: int = reads()
    action: int = reads()
    counts: Table[int] = writes("states", "actions")

    def step(self) -> None:
        self.counts[self.state, self.action] += 1
