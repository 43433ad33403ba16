"""Model-based control."""

from components.learners.priority_queue import PriorityQueue
from components.models.counts import Counts
from streams import Stage, Table, memory, parameter, part, reads, writes


class Planner(Stage):
    """Keeps Q(s, a) = R̂(s, a) + bonus(s, a) + γ Σ P̂(s' | s, a) max Q(s', ·) solved as P̂ changes.

    R̂ is the mean of the pair's `reward`, in which the latest weighs at least `recency`; its
    `bonus` is the latest alone. A pair that is untried, or not yet `known`, is worth `optimism`.

    It plans by prioritised sweeping with small backups (van Seijen and Sutton, 2013): at each step
    it passes on at most `backups` changes of a state's value, the largest first, until values
    are right to about the fraction `tolerance`. Put it after a `CountModel`, and before the policy.
    """

    gamma: float = parameter(0.95, low=0, below=1)
    optimism: float = parameter(0.0)
    recency: float = parameter(0.0, low=0, high=1)
    backups: int = parameter(100, low=1)
    tolerance: float = parameter(0.01, low=0, below=1)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    bonus: float = reads(default=0.0)
    known: bool = reads(default=True)
    pair_count: float = reads()
    """Read so that wiring refuses a planner before its model."""
    counts: Counts = reads()
    values: Table = writes("states", "actions")

    mean_reward: Table = memory("states", "actions")
    scale: Table = memory("states", "actions")
    """γ / C(s, a), or 0 for a pair that is not known."""
    passed_on: Table = memory("states")
    """The value of each state that its predecessors have been told."""
    queue: PriorityQueue = part()

    def start(self) -> None:
        if self.optimism:  # zeros that are never written cost no memory
            self.values.fill(self.optimism)
            self.passed_on.fill(self.optimism)

    def step(self) -> None:
        s, a = self.state, self.action
        tries = self.counts.tried[s, a]
        rate = max(1 / tries, self.recency)
        self.mean_reward[s, a] += rate * (self.reward - self.mean_reward[s, a])
        if self.known:
            self.scale[s, a] = self.gamma / tries
            future = self.scale[s, a] * self.successors_total(s, a)
            self.values[s, a] = self.mean_reward[s, a] + self.bonus + future
        else:
            self.scale[s, a], self.values[s, a] = 0.0, self.optimism
        self.review(s)
        for _ in range(self.backups):
            if not self.queue.length:
                break
            self.pass_on(self.queue.pop())

    def successors_total(self, state: int, action: int) -> float:
        counts, total = self.counts, 0.0
        entry = counts.first_out[state, action]
        while entry:
            value = self.passed_on[counts.target[entry]]
            total += counts.continued[entry] * counts.weight(entry) * value
            entry = counts.next_out[entry]
        return total

    def review(self, state: int) -> None:
        """Queues the state if its value has moved."""
        value = self.values[state].max()
        change = abs(value - self.passed_on[state])
        if change > self.tolerance * (1 - self.gamma) * abs(value):
            self.queue.push(state, change)

    def pass_on(self, state: int) -> None:
        """Adds the change in the state's value to every pair that leads there."""
        counts, value = self.counts, self.values[state].max()
        change = value - self.passed_on[state]
        self.passed_on[state] = value
        entry = counts.first_in[state]
        while entry:
            pair = counts.source[entry]
            share = self.scale.flat[pair] * counts.continued[entry] * counts.weight(entry)
            self.values.flat[pair] += share * change
            self.review(pair // self.values.shape[1])
            entry = counts.next_in[entry]
