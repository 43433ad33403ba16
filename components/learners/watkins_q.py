"""The control learner of Figure 1."""

from typing import Self

from components.temporal_difference import Control
from streams import Neighbours, option


class WatkinsQ(Control):
    """Watkins's Q(λ): learns the greedy policy's values. At λ = 0, the default, it is Q-learning.

        δ = r + γ max Q(s', ·) - Q(s, a);  Q ← Q + α δ e

    Sutton and Barto, 1998, section 7.6. Every value starts at `optimism`. The trace e is cut on
    exploring, and fades by γλ, or with `decay="lambda"` by λ alone. r is the field `curiosity`;
    give `reward="reward"` to learn the domain's instead. In a graph with features x, Q(s, a) is w ·
    x, and `values` is w.

    Before the policy, as in the textbook, each choice counts the latest reward. After the policy,
    as in Ady and Pilarski's agent, a' is chosen before the update. The graph sets `before_policy`;
    give it yourself only to replay a recorded agent that had the textbook's order.
    """

    before_policy: bool = option(False)

    def among(self, neighbours: Neighbours) -> Self:
        stage = super().among(neighbours)
        if type(self).step is not WatkinsQ.step:
            return stage
        stage = stage.without_unused_inputs()
        if not self.keeps_traces():  # then there is nothing for an exploring a' to cut
            return stage.changed(before_policy=False, next_action=self.action)
        if self.before_policy or neighbours.writes_later(str(self.next_action)):
            return stage.changed(before_policy=True, next_action=self.action)
        return stage

    def step(self) -> None:
        best = self.best_value(self.next_state)
        if self.before_policy:  # a' is yet to be chosen, so the trace is cut if a explored
            if self.values[self.state, self.action] < self.best_value(self.state):
                self.trace.clear()
            self.learn(self.values, best, keep_trace=True)
        else:
            greedy = self.values[self.next_state, self.next_action] == best
            self.learn(self.values, best, keep_trace=greedy)
