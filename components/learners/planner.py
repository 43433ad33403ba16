"""Model-based control."""

from math import inf
from typing import Any, Self

import numpy as np

from components.domains.tabular import TabularMDP
from components.learners.priority_queue import PriorityQueue
from components.models.counts import Counts
from streams import (
    GraphError,
    Neighbours,
    Stage,
    Table,
    Varying,
    memory,
    option,
    parameter,
    part,
    reads,
    writes,
)


class Planner(Stage):
    """Model-based control: keeps the values of a `CountModel`'s world solved as it changes.

        Q(s, a) = R̂(s, a) + bonus(s, a) + γ Σ P̂(s' | s, a) max Q(s', ·)

    By prioritised sweeping with small backups (van Seijen and Sutton, 2013). Put it after the
    model, and before the policy.

    - `optimism` is the value of a pair that is untried, or not yet `known`. Unless given, it is 0
      for a planner alone. After a bonus or `RMax` it is the highest value that the domain's table
      allows, such as Rmax / (1 - γ). After a bonus it is also `rising`: it grows to stay above
      what any bonus or reward seen so far would pay for ever.
    - R̂ is the pair's mean `reward`, in which the latest weighs at least `recency`. Its `bonus` is
      the latest alone.
    - `prior` is a count added to every successor in P̂. An untried pair then pays (1 - γ)
      `optimism` and may lead anywhere, so a step's time can grow with the number of states.
    - A step passes on at most `backups` changes of a state's value, the largest first, and stops
      when values are right to about the fraction `tolerance`.
    - If `gamma` varies during a run, each pair keeps the γ of its last try. `prior` cannot vary.
    """

    gamma: float = parameter(0.95, low=0, below=1)
    optimism: float = parameter(0.0)
    rising: bool = option(False)
    prior: float = parameter(0.0, low=0)
    recency: float = parameter(0.0, low=0, high=1)
    backups: int = parameter(100, low=1)
    tolerance: float = parameter(0.01, low=0, below=1)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    bonus: float = reads(default=0.0)
    known: bool = reads(default=True)
    terminated: bool = reads(default=False)
    pair_count: float = reads()
    """Read so that wiring refuses a planner before its model."""
    counts: Counts = reads()
    values: Table = writes("states", "actions")

    mean_reward: Table = memory("states", "actions")
    scale: Table = memory("states", "actions")
    """γ over the pair's count, the prior's included; or 0 if its value is fixed."""
    returning: Table = memory("states", "actions")
    """γ P̂(s | s, a): how much of a change in its own state's value comes back to the pair."""
    passed_on: Table = memory("states")
    """The value of each state that its predecessors have been told."""
    total: float = memory()
    """The sum of those, which a prior brings into every pair's value."""
    total_passed_on: float = memory()
    risen: float = memory()
    """How far a `rising` optimism has grown."""
    queue: PriorityQueue = part()

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._is_told = "optimism" in settings or bool(self.optimism)  # a subclass's own default

    def __repr__(self) -> str:
        return (
            super().__repr__() if self._is_told else super().__repr__().replace(" optimism=0,", "")
        )

    def among(self, neighbours: Neighbours) -> Self:
        if isinstance(self.prior, Varying):
            raise GraphError(
                f"{self.name}'s prior cannot vary during a run, because every pair's value has "
                "been worked out from it. Give a number, or one for each run."
            )
        has_bonus, has_known = (neighbours.has(str(field)) for field in (self.bonus, self.known))
        if self._is_told or np.any(self.optimism) or not (has_bonus or has_known):
            return self
        domain = neighbours.writer(str(self.reward))
        if isinstance(domain, TabularMDP):
            if isinstance(self.gamma, Varying):
                raise GraphError(
                    f"{self.name} works out its optimism from gamma, which varies here. Give it "
                    "optimism=Rmax / (1 - gamma), for the largest reward and the largest gamma."
                )
            highest = domain.table.highest_value(self.gamma)
            # Where nothing pays, any value above 0 sets the unknown pairs apart.
            optimism = highest if highest.any() else 1.0
            return self.changed(optimism=optimism, rising=has_bonus)
        if has_known:
            raise GraphError(
                f"{self.name} values the pairs that are not yet known at its optimism, but no "
                f"table tells it how high {self.reward!r} can be. Give it optimism=Rmax / (1 - "
                "gamma), where Rmax is the largest reward."
            )
        return self.changed(rising=True)

    def has_uneven_steps(self) -> bool:
        return True

    def start(self) -> None:
        if self.optimism:  # zeros that are never written cost no memory
            self.values.fill(self.optimism)
            self.passed_on.fill(self.optimism)
            self.total = self.total_passed_on = self.optimism * len(self.values)
        if self.prior:
            self.scale.fill(self.gamma / (self.prior * len(self.values)))

    def step(self) -> None:
        s, a = self.state, self.action
        if self.rising:
            self.stay_above(
                max(0.0 if self.terminated else self.reward, self.bonus) / (1 - self.gamma)
            )
        tries = self.counts.tried[s, a]
        rate = max(1 / self.reward_samples(tries), self.recency)
        self.mean_reward[s, a] += rate * (self.reward - self.mean_reward[s, a])
        if self.known:
            self.scale[s, a] = self.gamma / (tries + self.prior * len(self.values))
            future = self.scale[s, a] * self.successors_total(s, a)
            self.values[s, a] = self.mean_reward[s, a] + self.bonus + future
        else:
            self.scale[s, a], self.values[s, a] = 0.0, self.optimism + self.risen
        self.returning[s, a] = self.scale[s, a] * self.counts.continued(self.counts.find(s, a, s))
        self.review(s)
        for backup in range(self.backups):
            if self.prior and not (backup and self.queue.length):
                self.pass_on_total()
            if not self.queue.length:
                break
            self.pass_on(self.queue.pop())

    def stay_above(self, value: float) -> None:
        """Raises the untried pairs to twice a `value` that passes them, so that this is rare."""
        if value <= self.optimism + self.risen:
            return
        rise = 2 * value - (self.optimism + self.risen)
        self.risen += rise
        for state in range(len(self.values)):
            for action in range(self.values.shape[1]):
                if not self.counts.tried[state, action]:
                    self.values[state, action] += rise * (1 - self.gamma if self.prior else 1.0)
            self.review(state)

    def reward_samples(self, tries: float) -> float:
        """How many rewards R̂ is the mean of."""
        return tries

    def successors_total(self, state: int, action: int) -> float:
        counts, total = self.counts, self.prior * self.total_passed_on
        entry = counts.first_out(state, action)
        while entry:
            total += counts.continued(entry) * self.passed_on[counts.target[entry]]
            entry = counts.next_out[entry]
        return total

    def review(self, state: int) -> None:
        """Queues the state if its value has moved."""
        value = self.values[state].max()
        change = value - self.passed_on[state]
        if self.matters(change, value):
            self.queue.push(state, abs(change))

    def matters(self, change: float, value: float) -> bool:
        return abs(change) > self.tolerance * (1 - self.gamma) * abs(value)

    def pass_on(self, state: int) -> None:
        """Adds the change in the state's value to every pair that leads there."""
        counts, change = self.counts, self.settled_change(state)
        self.passed_on[state] += change
        self.total += change
        entry = counts.first_in[state]
        while entry:
            pair = counts.source[entry]
            self.values.flat[pair] += self.scale.flat[pair] * counts.continued(entry) * change
            self.review(pair // self.values.shape[1])
            entry = counts.next_in[entry]

    def settled_change(self, state: int) -> float:
        """How far the state's value moves, once all that comes straight back has been summed."""
        change = -inf
        for action in range(self.values.shape[1]):
            once = self.values[state, action] - self.passed_on[state]
            change = max(change, once / (1 - self.returning[state, action]))
        return change

    def pass_on_total(self) -> None:
        change = self.total - self.total_passed_on
        if self.matters(change, self.total):
            self.total_passed_on = self.total
            for state in range(len(self.values)):
                for action in range(self.values.shape[1]):
                    self.values[state, action] += self.scale[state, action] * self.prior * change
                self.review(state)
