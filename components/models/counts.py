"""Counts of the transitions seen, stored sparsely."""

from collections.abc import Mapping
from math import exp

from streams import Part, Table, memory, option


class Counts(Part):
    """C(s, a, s'), C(s, a) and C(s'), each found in constant time. `CountModel` writes them.

    Each different transition has an entry, numbered from 1; 0 ends a list. The successors of a
    pair are read like this, and the ways into a state from `first_in` and `next_in`:

        entry = counts.first_out[state, action]
        while entry:
            counts.target[entry], counts.probability(entry)
            entry = counts.next_out[entry]

    A count is stored with the time of its last change, and fades only when it is read.
    """

    entries: int = option(2)
    buckets: int = option(2)
    used: int = memory()
    now: int = memory()
    log_kept: float = memory()
    total: float = memory()
    """ΣC, over all transitions."""

    arrived: Table = memory("states")
    arrived_at: Table[int] = memory("states")
    first_in: Table[int] = memory("states")

    tried: Table = memory("states", "actions")
    """C(s, a), as it was just after the pair's last try."""
    tried_at: Table[int] = memory("states", "actions")
    first_out: Table[int] = memory("states", "actions")

    source: Table[int] = memory("entries")
    """An entry's pair, as state × actions + action."""
    target: Table[int] = memory("entries")
    seen: Table = memory("entries")
    continued: Table = memory("entries")
    seen_at: Table[int] = memory("entries")
    next_in: Table[int] = memory("entries")
    next_out: Table[int] = memory("entries")
    first_hashed: Table[int] = memory("buckets")
    next_hashed: Table[int] = memory("entries")

    def sized(self, sizes: Mapping[str, int]) -> Part:
        possible = sizes.get("states", 1) ** 2 * sizes.get("actions", 1)
        room = min(possible, sizes.get("outcomes", sizes["capacity"]))
        return Counts(entries=1 + room, buckets=possible if possible <= 2 * room else room)

    def of_state(self, state: int) -> float:
        """C(s'): how often a step has ended in the state."""
        return self.arrived[state] * self.kept(self.now - self.arrived_at[state])

    def of_pair(self, state: int, action: int) -> float:
        """C(s, a)."""
        return self.tried[state, action] * self.kept(self.now - self.tried_at[state, action])

    def of_transition(self, state: int, action: int, next_state: int) -> float:
        """C(s, a, s')."""
        return self.of_entry(self.find(state * self.tried.shape[1] + action, next_state))

    def of_entry(self, entry: int) -> float:
        return self.seen[entry] * self.kept(self.now - self.seen_at[entry])

    def probability(self, entry: int) -> float:
        """C(s, a, s') / C(s, a)."""
        return self.seen[entry] * self.weight(entry) / self.tried.flat[self.source[entry]]

    def weight(self, entry: int) -> float:
        """What was left of the entry's counts at its pair's last try."""
        return self.kept(self.tried_at.flat[self.source[entry]] - self.seen_at[entry])

    def kept(self, steps: int) -> float:
        return exp(self.log_kept * steps) if self.log_kept else 1.0

    def bucket(self, pair: int, next_state: int) -> int:
        """Neighbouring pairs get neighbouring buckets, so unvisited regions touch no memory."""
        return (pair * max(1, self.buckets // len(self.tried.flat)) + next_state) % self.buckets

    def find(self, pair: int, next_state: int) -> int:
        """The transition's entry, or 0 if it has not been seen."""
        entry = self.first_hashed[self.bucket(pair, next_state)]
        while entry and (self.source[entry] != pair or self.target[entry] != next_state):
            entry = self.next_hashed[entry]
        return entry

    def locate(self, state: int, action: int, next_state: int) -> int:
        """The transition's entry, with its own, its pair's and its target's counts up to date."""
        pair = state * self.tried.shape[1] + action
        entry = self.find(pair, next_state)
        if not entry:
            entry = self.insert(pair, next_state)
        if self.log_kept:
            self.arrived[next_state] = self.of_state(next_state)
            self.tried[state, action] = self.of_pair(state, action)
            kept = self.kept(self.now - self.seen_at[entry])
            self.seen[entry] *= kept
            self.continued[entry] *= kept
        return entry

    def add(self, entry: int, state: int, action: int, next_state: int, terminated: bool) -> None:
        """Lets a step pass, and counts the transition that has just been located."""
        kept = self.kept(1)
        self.total = self.total * kept + 1
        self.arrived[next_state] = self.arrived[next_state] * kept + 1
        self.tried[state, action] = self.tried[state, action] * kept + 1
        self.seen[entry] = self.seen[entry] * kept + 1
        self.continued[entry] = self.continued[entry] * kept + (not terminated)
        if self.log_kept:  # else time does not matter, and its tables cost no memory
            self.now = now = self.now + 1
            self.arrived_at[next_state] = self.tried_at[state, action] = self.seen_at[entry] = now

    def insert(self, pair: int, next_state: int) -> int:
        if self.used + 1 == self.entries:
            raise MemoryError("The count model is full. Give CountModel a larger capacity.")
        self.used += 1
        entry, bucket = self.used, self.bucket(pair, next_state)
        self.source[entry], self.target[entry] = pair, next_state
        self.next_hashed[entry], self.first_hashed[bucket] = self.first_hashed[bucket], entry
        self.next_out[entry], self.first_out.flat[pair] = self.first_out.flat[pair], entry
        self.next_in[entry], self.first_in[next_state] = self.first_in[next_state], entry
        return entry
