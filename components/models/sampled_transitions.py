"""One draw of a world's transitions from their posterior."""

from collections.abc import Mapping

from components.models.counts import Counts
from streams import Part, Random, Table, memory, option, part


class SampledTransitions(Part):
    """P(· | s, a) ~ Dirichlet(C(s, a, ·) + concentration / K), for K states, stored sparsely.

    The draw is exact for the successors that have been seen. The prior's share of the probability
    all goes to one state, picked at random. That is a close approximation, because a Dirichlet draw
    with a small concentration puts almost all its mass on one state.
    """

    entries: int = option(2)
    chance: Table = memory("entries")
    """The drawn probability of making each seen transition without ending the episode."""
    prior_chance: Table = memory("states", "actions")
    prior_successor: Table[int] = memory("states", "actions")
    random: Random = part()

    def sized(self, sizes: Mapping[str, int]) -> Part:
        return SampledTransitions(entries=Counts().sized(sizes).entries)

    def draw(self, counts: Counts, state: int, action: int, concentration: float) -> None:
        """Independent gamma draws, divided by their total, are a Dirichlet draw."""
        entry = first = counts.first_out(state, action)
        prior = total = self.random.gamma(concentration) if first else 1.0
        while entry:
            seen = counts.seen[entry] * counts.weight(entry)
            drawn = self.random.gamma(seen) if seen else 0.0
            self.chance[entry] = drawn and drawn * counts.continued(entry) / seen
            total, entry = total + drawn, counts.next_out[entry]
        entry = first
        while entry:
            self.chance[entry] /= total
            entry = counts.next_out[entry]
        self.prior_chance[state, action] = prior / total
        self.prior_successor[state, action] = self.random.integer(len(self.prior_chance))

    def expectation(self, counts: Counts, state: int, action: int, values: Table) -> float:
        """Σ P(s' | s, a) values(s'), where a transition that ends the episode is worth 0."""
        total = self.prior_chance[state, action] * values[self.prior_successor[state, action]]
        entry = counts.first_out(state, action)
        while entry:
            total += self.chance[entry] * values[counts.target[entry]]
            entry = counts.next_out[entry]
        return total
