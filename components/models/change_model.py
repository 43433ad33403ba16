"""A model of a world that may change at any step."""

from math import log

from streams import Stage, Table, memory, parameter, reads, size, writes


class ChangeModel(Stage):
    """A transition model that forgets a state-action pair's counts when its outcome is surprising.

        surprise = -ln P̂(s' | s, a);  forgetting = m / (m + P̂(s' | s, a))
        C(s, a, ·) ← (1 - forgetting) C(s, a, ·);  C(s, a, s') ← C(s, a, s') + 1
        P̂(· | s, a) ∝ prior + C(s, a, ·)

    The variational SMiLe rule of Liakoni et al., 2021. m is the `volatility`: an outcome whose
    predicted probability was m halves the pair's counts, and a less likely one removes more. For K
    states and a world that changes with probability p at each step, Bayes' rule gives
    m = p / ((1 - p) K). `model` is P̂. It is a table of states × actions × states, so the stage
    suits worlds of up to a few hundred states.
    """

    volatility: float = parameter(0.01, low=0)
    prior: float = parameter(0.01, low=1e-100)
    states: int = size()
    state: int = reads()
    action: int = reads()
    next_state: int = reads()
    surprise: float = writes()
    forgetting: float = writes()
    model: Table = writes("states", "actions", "states")
    seen: Table = memory("states", "actions", "states")

    def start(self) -> None:
        self.model.fill(1 / self.states)

    def step(self) -> None:
        s, a = self.state, self.action
        predicted = self.model[s, a, self.next_state]
        self.surprise = -log(predicted)
        self.forgetting = self.volatility / (self.volatility + predicted)
        self.seen[s, a] *= 1 - self.forgetting
        self.seen[s, a, self.next_state] += 1
        belief = self.prior + self.seen[s, a]
        self.model[s, a] = belief / belief.sum()
