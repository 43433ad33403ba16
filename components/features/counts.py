"""Visit counts for states that are known only by their features."""

from typing import Self

from components.features.representation import Coding, Features
from streams import Stage, Table, memory, option, parameter, part, reads, writes

LARGEST_UNIT = 1e100


class FeatureCounts(Stage):
    """Takes the place of `CountModel` in a graph with features. It counts each feature's visits.

        C(s') = Σ xᵢ Cᵢ / Σ xᵢ;  C ← (1 - forgetting) C + x, for the features x of s'

    So with a tile coder, a state's count is the mean count of its active tiles.
    """

    forgetting: float = parameter(0.0, low=0, below=1)
    features: int = option(1)
    states: int = option(1)
    """How many states the features can tell apart at one look: the tiles of one tiling."""
    state: int = reads()
    action: int = reads()
    next_state: int = reads()
    pair_count: float = writes()
    state_count: float = writes()
    total_count: float = writes()
    coding: Coding = part()
    tried: Table = memory("actions", "features")
    arrived: Table = memory("features")
    total: float = memory()
    unit: float = memory(initial=1.0)
    """What the tables hold for one visit. It grows, so that forgetting need not visit them."""

    def with_features(self, features: Features) -> Self:
        states = features.count if features.is_dense else max(1, features.count // features.length)
        stage = features.read_by(self).redeclared(coding=(features.coding, part()))
        return stage.changed(features=features.count, states=states)

    def step(self) -> None:
        self.pair_count = self.count(self.tried[self.action], self.state)
        self.state_count = self.count(self.arrived, self.next_state)
        self.total_count = self.total
        self.forget()
        self.visit(self.tried[self.action], self.state)
        self.visit(self.arrived, self.next_state)
        self.total += 1

    def count(self, counts: Table, state: int) -> float:
        weighted, weights = 0.0, 0.0
        for place in range(self.coding.count(state)):
            i, x = self.coding.entry(state, place)
            if x < 0:
                raise ValueError("Counts need features that are never negative, such as tiles.")
            weighted, weights = weighted + x * counts[i], weights + x
        return weighted / weights / self.unit if weights else 0.0

    def visit(self, counts: Table, state: int) -> None:
        for place in range(self.coding.count(state)):
            i, x = self.coding.entry(state, place)
            counts[i] += x * self.unit

    def forget(self) -> None:
        self.total *= 1 - self.forgetting
        self.unit /= 1 - self.forgetting
        if self.unit > LARGEST_UNIT:
            for i in range(self.features):
                self.arrived[i] /= self.unit
                for action in range(len(self.tried)):
                    self.tried[action, i] /= self.unit
            self.unit = 1.0
