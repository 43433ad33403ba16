"""A sparse index of the transitions that a run has seen."""

from streams import Part, Table, memory, option


class TransitionIndex(Part):
    """Gives each different transition (s, a, s') a number, its entry, and finds it again.

    Entries count from 1, and 0 means none. The entries that leave a pair (s, a) form a linked list,
    through `first_out` and `next_out`. The entries that arrive in a state form another, through
    `first_in` and `next_in`.

    A pair's first successor has the entry pair + 1. Later successors come after all those, and are
    found in a hash table, which a deterministic world therefore never uses.
    """

    entries: int = option(2)
    buckets: int = option(1)
    source: Table[int] = memory("entries")
    """An entry's pair, as state × actions + action."""
    target: Table[int] = memory("entries")
    """An entry's next state."""
    tried: Table = memory("states", "actions")
    """A subclass counts each pair's tries here. A pair with a count of 0 has no entries."""
    next_out: Table[int] = memory("entries")
    first_in: Table[int] = memory("states")
    next_in: Table[int] = memory("entries")
    hashed: int = memory()
    first_hashed: Table[int] = memory("buckets")
    next_hashed: Table[int] = memory("entries")

    def pair(self, state: int, action: int) -> int:
        return state * self.tried.shape[1] + action

    def first_out(self, state: int, action: int) -> int:
        """The entry of the pair's first successor, or 0 if it is untried."""
        return self.pair(state, action) + 1 if self.tried[state, action] else 0

    def bucket(self, pair: int, next_state: int) -> int:
        """The transition's bucket.

        Nearby pairs get nearby buckets, so unused memory stays untouched.
        """
        return (pair * (self.buckets // len(self.tried.flat)) + next_state) & (self.buckets - 1)

    def find(self, state: int, action: int, next_state: int) -> int:
        """The transition's entry, or 0 if it has not been seen."""
        pair, entry = self.pair(state, action), self.first_out(state, action)
        if entry and self.target[entry] != next_state:
            entry = self.first_hashed[self.bucket(pair, next_state)]
            while entry and (self.source[entry] != pair or self.target[entry] != next_state):
                entry = self.next_hashed[entry]
        return entry

    def insert(self, state: int, action: int, next_state: int) -> int:
        pair, first = self.pair(state, action), self.first_out(state, action)
        entry = pair + 1
        if first:
            entry, bucket = len(self.tried.flat) + 1 + self.hashed, self.bucket(pair, next_state)
            if entry == self.entries:
                raise MemoryError("The count model is full. Give CountModel a larger capacity.")
            self.hashed += 1
            self.next_hashed[entry], self.first_hashed[bucket] = self.first_hashed[bucket], entry
            self.next_out[entry], self.next_out[first] = self.next_out[first], entry
        self.source[entry], self.target[entry] = pair, next_state
        self.next_in[entry], self.first_in[next_state] = self.first_in[next_state], entry
        return entry
