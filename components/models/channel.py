"""The channel whose capacity is empowerment: from a sequence of actions to the final state."""

from collections.abc import Mapping
from math import exp, inf, log, log2

from components.models.counts import Counts
from streams import GraphError, Part, Table, memory, option

MAX_SEQUENCES = 4096
MAX_ENTRIES = 2**21
TINY = 1e-100
"""No probability falls below this, so that each has a logarithm."""


class Channel(Part):
    """W(s | sequence), the probability that a sequence of actions ends in state s.

    W has a sparse row for each sequence, so no work depends on the number of states. The rows for
    sequences of n actions are computed from the rows for n - 1 actions, and are stored after them.
    Sequences that are certain to end in the same state share one row, which does not change the
    capacity.
    """

    horizon: int = option(2, low=1, high=12)
    rows: int = option(1)
    entries: int = option(1)
    first: int = memory()
    last: int = memory()
    """The longest sequences have the rows from `first` up to `last`."""
    begins: Table[int] = memory("rows")
    """Row r has the entries from begins[r] up to begins[r + 1]."""
    outcome: Table[int] = memory("entries")
    chance: Table = memory("entries")
    entropy: Table = memory("rows")
    source: Table = memory("rows")
    """The distribution over sequences."""
    level: int = memory()
    certain_at: Table[int] = memory("states")
    """For each state, the last `level` at which some sequence was certain to end there."""
    mass: Table = memory("states")
    """Scratch space to add up a distribution over the `listed` states. Zero between uses."""
    listed: Table[int] = memory("states")
    length: int = memory()

    def sized(self, sizes: Mapping[str, int]) -> Part:
        sequences = [sizes.get("actions", 1) ** length for length in range(self.horizon + 1)]
        if sequences[-1] > MAX_SEQUENCES:
            raise GraphError(
                f"Empowerment: a horizon of {self.horizon} gives {sequences[-1]:,} sequences of "
                f"actions, and the limit is {MAX_SEQUENCES:,}. Shorten the horizon."
            )
        entries = min(sum(sequences) * sizes.get("states", 1), MAX_ENTRIES)
        return Channel(horizon=self.horizon, rows=sum(sequences) + 1, entries=entries)

    def connect(self, counts: Counts, state: int) -> None:
        """Fills the rows from the model, starting in `state`."""
        self.first, self.last = 0, 1
        self.outcome[0], self.chance[0], self.begins[1] = state, 1.0, 1
        for _ in range(self.horizon):
            shorter = range(self.first, self.last)
            self.first, self.level = self.last, self.level + 1
            for row in shorter:
                for action in range(counts.tried.shape[1]):
                    for at in self.row(row):
                        self.spread(counts, self.outcome[at], action, self.chance[at])
                    self.end_row()

    def spread(self, counts: Counts, state: int, action: int, chance: float) -> None:
        entry = counts.first_out(state, action)
        if not entry:  # an untried action is not known to change anything
            self.add(state, chance)
        while entry:
            self.add(counts.target[entry], chance * counts.probability(entry))
            entry = counts.next_out[entry]

    def end_row(self) -> None:
        """Move `mass` into a new row, unless it is certain of a state that another row is too."""
        begin, is_new = self.begins[self.last], True
        if begin + self.length > self.entries:
            raise MemoryError("Too many states lie within Empowerment's horizon. Shorten it.")
        if self.length == 1:
            is_new = self.certain_at[self.listed[0]] != self.level
            self.certain_at[self.listed[0]] = self.level
        for at in range(self.length):
            state = self.listed[at]
            self.outcome[begin + at], self.chance[begin + at] = state, self.mass[state]
        self.begins[self.last + 1] = begin + self.length
        self.last += is_new
        self.clear()

    def capacity(self, tolerance: float) -> float:
        """The capacity in bits, at most `tolerance` too low (Blahut, 1972; Arimoto, 1972)."""
        count = self.last - self.first
        if self.begins[self.last] - self.begins[self.first] == count:  # nothing is left to chance
            return log2(count)
        for row in range(self.first, self.last):
            self.source[row], self.entropy[row] = 1 / count, 0.0
            for at in self.row(row):
                self.entropy[row] -= self.chance[at] * log(self.chance[at])
        slack, lower = tolerance * log(2), 0.0
        # Arimoto's bound: after n rounds the error is at most ln(count) / n.
        for _ in range(1 + int(log(count) / slack)):
            lower, upper = self.improve()
            if upper - lower <= slack:
                break
        return max(lower, 0.0) / log(2)

    def improve(self) -> tuple[float, float]:
        """p ← p exp D(W ‖ pW), normalised. Returns bounds on the capacity, in nats."""
        for row in range(self.first, self.last):
            for at in self.row(row):
                self.add(self.outcome[at], self.source[row] * self.chance[at])
        for at in range(self.length):
            self.mass[self.listed[at]] = log(self.mass[self.listed[at]])
        total, upper = 0.0, -inf
        for row in range(self.first, self.last):
            divergence = -self.entropy[row]
            for at in self.row(row):
                divergence -= self.chance[at] * self.mass[self.outcome[at]]
            self.source[row] *= exp(divergence)
            total, upper = total + self.source[row], max(upper, divergence)
        for row in range(self.first, self.last):
            self.source[row] /= total
        self.clear()
        return log(total), upper

    def row(self, row: int) -> range:
        return range(self.begins[row], self.begins[row + 1])

    def add(self, state: int, chance: float) -> None:
        if not self.mass[state]:
            self.listed[self.length] = state
            self.length += 1
        self.mass[state] += max(chance, TINY)

    def clear(self) -> None:
        for at in range(self.length):
            self.mass[self.listed[at]] = 0.0
        self.length = 0
