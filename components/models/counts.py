"""Counts of the transitions seen, stored sparsely."""

from collections.abc import Mapping
from math import exp

from components.models.transition_index import TransitionIndex
from streams import Table, memory


class Counts(TransitionIndex):
    """The counts C(s, a, s'), C(s, a) and C(s') that a `CountModel` writes.

    `of_transition`, `of_pair` and `of_state` each return a count in constant time. Every different
    transition has an entry, numbered from 1. The entries form linked lists, which end at 0. The
    loop below visits the successors of a state-action pair. `first_in` and `next_in` list the
    transitions into a state in the same way.

        entry = counts.first_out(state, action)
        while entry:
            counts.target[entry], counts.probability(entry)
            entry = counts.next_out[entry]

    Forgetting is lazy: each count is stored with the time of its last change, and the decay since
    then is applied when the count is read.
    """

    pace = 1
    """The time that one step takes."""
    now: int = memory()
    kept_once: float = memory()
    """The share of a count that is left after one step."""
    log_kept: float = memory()
    total: float = memory()
    """ΣC, over all transitions."""

    arrived: Table = memory("states")
    arrived_at: Table[int] = memory("states")
    tried_at: Table[int] = memory("states", "actions")
    """When `tried`, which is C(s, a), last changed."""
    seen: Table = memory("entries")
    ended: Table = memory("entries")
    """How many of the times `seen` ended an episode."""
    seen_at: Table[int] = memory("entries")

    def sized(self, sizes: Mapping[str, int]) -> "Counts":
        states = sizes.get("states", 1)
        pairs = states * sizes.get("actions", 1)
        room = min(pairs * states, max(pairs, sizes.get("outcomes", pairs + sizes["capacity"])))
        return type(self)(entries=1 + room, buckets=1 << room.bit_length() if room > pairs else 1)

    def of_state(self, state: int) -> float:
        """C(s'): how often a step has ended in the state."""
        return self.arrived[state] * self.kept(self.now - self.arrived_at[state])

    def of_pair(self, state: int, action: int) -> float:
        """C(s, a)."""
        return self.tried[state, action] * self.kept(self.now - self.tried_at[state, action])

    def of_transition(self, state: int, action: int, next_state: int) -> float:
        """C(s, a, s')."""
        entry = self.find(state, action, next_state)
        return self.seen[entry] * self.kept(self.now - self.seen_at[entry])

    def probability(self, entry: int) -> float:
        """C(s, a, s') / C(s, a)."""
        return self.seen[entry] * self.weight(entry) / self.tried.flat[self.source[entry]]

    def continued(self, entry: int) -> float:
        """The part of C(s, a, s') that did not end an episode, at the pair's last try."""
        return (self.seen[entry] - self.ended[entry]) * self.weight(entry)

    def weight(self, entry: int) -> float:
        """The share of the entry's stored counts that was left, after decay, at its pair's last
        try.
        """
        return self.kept(self.tried_at.flat[self.source[entry]] - self.seen_at[entry])

    def forget_at(self, rate: float) -> None:
        """Do nothing, since this class has a fixed rate of forgetting.

        `PacedCounts` overrides it.
        """

    def kept(self, steps: int) -> float:
        return exp(self.log_kept * steps) if self.log_kept else 1.0

    def locate(self, state: int, action: int, next_state: int) -> int:
        """Find or make the transition's entry, and apply the decay to the counts that it will
        change.
        """
        entry = self.find(state, action, next_state)
        if not entry:
            entry = self.insert(state, action, next_state)
        if self.log_kept:
            self.arrived[next_state] = self.of_state(next_state)
            self.tried[state, action] = self.of_pair(state, action)
            kept = self.kept(self.now - self.seen_at[entry])
            self.seen[entry] *= kept
            self.ended[entry] *= kept
        return entry

    def add(self, entry: int, state: int, action: int, next_state: int, terminated: bool) -> None:
        """Apply one step's decay, and count the transition whose entry `locate` has returned."""
        kept = self.kept_once
        self.total = self.total * kept + 1
        self.arrived[next_state] = self.arrived[next_state] * kept + 1
        self.tried[state, action] = self.tried[state, action] * kept + 1
        self.seen[entry] = self.seen[entry] * kept + 1
        if terminated or self.log_kept:  # tables that are never written cost no memory
            self.ended[entry] = self.ended[entry] * kept + terminated
        if self.log_kept:
            self.now = now = self.now + self.pace
            self.arrived_at[next_state] = self.tried_at[state, action] = self.seen_at[entry] = now
