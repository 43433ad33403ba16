"""How often each action was taken."""

from streams import Stage, Table, reads, writes


class ActionCounts(Stage):
    """How often each action has been taken in each state.

    counts(s, a) ← counts(s, a) + 1
    """

    state: int = reads()
    action: int = reads()
    counts: Table[int] = writes("states", "actions")

    def step(self) -> None:
        self.counts[self.state, self.action] += 1
