"""The channel from a sequence of actions to the state in which it ends."""

from collections.abc import Mapping
from math import exp, inf, log

from components.models.counts import Counts
from streams import GraphError, Part, Table, memory, option

MAX_SEQUENCES = 4096
MAX_ENTRIES = 2**20
TINY = 1e-100
"""No probability falls below this, so that each has a logarithm."""


class Channel(Part):
    """W(s | sequence), a sparse row for each sequence. No work depends on the number of states."""

    horizon: int = option(2, low=1, high=12)
    sequences: int = option(1)
    entries: int = option(1)
    used: int = memory()
    stop: Table[int] = memory("sequences")
    """Where each row's entries end, and the next row's begin."""
    outcome: Table[int] = memory("entries")
    chance: Table = memory("entries")
    source: Table = memory("sequences")
    """The distribution over sequences."""
    mass: Table = memory("states")
    """A distribution over states while it is summed, and otherwise zero."""
    listed: Table[int] = memory("states")
    length: int = memory()

    def sized(self, sizes: Mapping[str, int]) -> Part:
        sequences = sizes.get("actions", 1) ** self.horizon
        if sequences > MAX_SEQUENCES:
            raise GraphError(
                f"Empowerment: a horizon of {self.horizon} gives {sequences:,} sequences of "
                f"actions, and the limit is {MAX_SEQUENCES:,}. Shorten the horizon."
            )
        entries = min(sequences * sizes.get("states", 1), MAX_ENTRIES)
        return Channel(horizon=self.horizon, sequences=sequences, entries=entries)

    def connect(self, counts: Counts, state: int) -> None:
        """Fills the rows from the model, starting in `state`."""
        self.used, actions = 0, counts.tried.shape[1]
        for sequence in range(self.sequences):
            first, digits = self.used, sequence
            self.append(state, 1.0)
            for _ in range(self.horizon):
                for at in range(first, self.used):
                    self.spread(counts, self.outcome[at], digits % actions, self.chance[at])
                self.used, digits = first, digits // actions
                for at in range(self.length):
                    self.append(self.listed[at], self.mass[self.listed[at]])
                self.clear()
            self.stop[sequence] = self.used

    def spread(self, counts: Counts, state: int, action: int, chance: float) -> None:
        entry = counts.first_out[state, action]
        if not entry:  # an untried action is not known to change anything
            self.add(state, chance)
        while entry:
            self.add(counts.target[entry], chance * counts.probability(entry))
            entry = counts.next_out[entry]

    def capacity(self, tolerance: float) -> float:
        """In bits, at most `tolerance` too low (Blahut, 1972; Arimoto, 1972)."""
        self.source.fill(1 / self.sequences)
        slack, lower = tolerance * log(2), 0.0
        # Arimoto's bound: after n rounds the error is at most ln(sequences) / n.
        for _ in range(1 + int(log(self.sequences) / slack)):
            lower, upper = self.improve()
            if upper - lower <= slack:
                break
        return max(lower, 0.0) / log(2)

    def improve(self) -> tuple[float, float]:
        """p ← p exp D(W ‖ pW), normalised. Returns bounds on the capacity, in nats."""
        for sequence in range(self.sequences):
            for at in self.row(sequence):
                self.add(self.outcome[at], self.source[sequence] * self.chance[at])
        total, upper = 0.0, -inf
        for sequence in range(self.sequences):
            divergence = 0.0
            for at in self.row(sequence):
                divergence += self.chance[at] * log(self.chance[at] / self.mass[self.outcome[at]])
            self.source[sequence] *= exp(divergence)
            total, upper = total + self.source[sequence], max(upper, divergence)
        for sequence in range(self.sequences):
            self.source[sequence] /= total
        self.clear()
        return log(total), upper

    def row(self, sequence: int) -> range:
        return range(self.stop[sequence - 1] if sequence else 0, self.stop[sequence])

    def append(self, state: int, chance: float) -> None:
        if self.used == self.entries:
            raise MemoryError("Too many states lie within Empowerment's horizon. Shorten it.")
        self.outcome[self.used], self.chance[self.used] = state, chance
        self.used += 1

    def add(self, state: int, chance: float) -> None:
        if not self.mass[state]:
            self.listed[self.length] = state
            self.length += 1
        self.mass[state] += max(chance, TINY)

    def clear(self) -> None:
        for at in range(self.length):
            self.mass[self.listed[at]] = 0.0
        self.length = 0
