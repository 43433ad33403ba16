"""Stages that make the values for a choice out of other tables."""

from typing import Self

from streams import Role, Stage, Table, declarations, option, parameter, reads, writes


class Combination(Stage):
    """The base of stages that learn nothing, and work out `values` from other tables.

    Only the row of `next_state` is worked out, because the policy needs no other. So in an event,
    the row of any other state is as it was on the latest arrival there.
    """

    next_state: int = reads()
    values: Table = writes("states", "actions")

    def reset(self) -> None:
        self.step()

    def without_learning(self) -> Self:
        return self

    def tables(self) -> list[str]:
        """The names of the tables that the stage combines."""
        inputs = (n for n, f in declarations(self).items() if f.role is Role.READS and f.dimensions)
        return [getattr(self, name) for name in inputs]


class ValueSum(Combination):
    """A weighted sum of two tables of values, such as those of reward and of novelty.

        Q(s', ·) = first_weight × Q₁(s', ·) + second_weight × Q₂(s', ·)

    Daw et al., 2011. Name the tables, as in `ValueSum(first="reward_values", second="habit")`. For
    a third table, give this sum a name with `values=`, and add to it with another `ValueSum`.
    """

    first_weight: float = parameter(1.0)
    second_weight: float = parameter(1.0)
    first: Table = reads("states", "actions")
    second: Table = reads("states", "actions")

    def step(self) -> None:
        s = self.next_state
        self.values[s] = self.first_weight * self.first[s] + self.second_weight * self.second[s]


class ActionBias(Combination):
    """A fixed liking for one action, such as the left key, in every state.

        Q(s', a) = unbiased(s', a) + (bias if a is the favoured action, else 0)

    Guitart-Masip et al., 2012. Name the table to add to, as in `ActionBias(unbiased="learned")`.
    """

    bias: float = parameter(0.0)
    favoured: int = option(0)
    unbiased: Table = reads("states", "actions")

    def step(self) -> None:
        self.values[self.next_state] = self.unbiased[self.next_state]
        self.values[self.next_state, self.favoured] += self.bias
