"""A model of a world that may change at any step."""

from streams import Stage, Table, memory, parameter, reads, size, writes


class ChangeModel(Stage):
    """A model of the transitions that forgets what it knew of a pair when the pair surprises it.

        S = (1 / K) / P̂(s' | s, a), for K states;  forgetting = m S / (1 + m S)
        C(s, a, ·) ← (1 - forgetting) C(s, a, ·);  C(s, a, s') ← C(s, a, s') + 1
        P̂(· | s, a) ∝ prior + C(s, a, ·)

    The variational SMiLe rule of Liakoni et al., 2021. S is the Bayes factor surprise, `surprise`,
    and m is the odds `volatility` / (1 - `volatility`) that the world changes at a step. `model` is
    P̂, in a table of states × actions × states, so the stage suits worlds of up to a few hundred
    states.
    """

    volatility: float = parameter(0.01, low=0, below=1)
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
        self.surprise = (1 / self.states) / self.model[s, a, self.next_state]
        odds = self.surprise * self.volatility / (1 - self.volatility)
        self.forgetting = odds / (1 + odds)
        self.seen[s, a] *= 1 - self.forgetting
        self.seen[s, a, self.next_state] += 1
        belief = self.prior + self.seen[s, a]
        self.model[s, a] = belief / belief.sum()
