"""The world model that bonuses, signals and the planner share."""

from math import log1p
from typing import Any

from components.features.counts import FeatureCounts
from components.features.representation import features_for
from components.models.counts import Counts
from components.models.paced_counts import PacedCounts
from streams import (
    GraphError,
    Neighbours,
    Stage,
    Varying,
    declarations,
    parameter,
    reads,
    size,
    writes,
)


class CountModel(Stage):
    """A model of the world that counts its transitions.

        C ← (1 - forgetting) C everywhere;  C(s, a, s') ← C(s, a, s') + 1

    Modirshanechi, 2023. The stage writes four numbers, such as `pair_count`, which are the counts
    for this step's transition from before the update. Curiosity signals read those. `counts` is the
    whole model, after the update. The model has room for every transition that the domain declares
    in `outcomes`. If the domain declares none, it has room for at least `capacity` different ones.

    In a graph with features, the stage counts the visits to each feature instead, and keeps no
    transitions. A state's count is then the mean count of its active features.
    """

    forgetting: float = parameter(0.0, low=0, below=1)
    capacity: int = size(250_000)
    state: int = reads()
    action: int = reads()
    next_state: int = reads()
    terminated: bool = reads(default=False)
    counts: Counts = writes()
    transition_count: float = writes()
    """C(s, a, s')"""
    pair_count: float = writes()
    """C(s, a)"""
    state_count: float = writes()
    """C(s')"""
    total_count: float = writes()
    """ΣC"""

    def among(self, neighbours: Neighbours) -> Any:
        tabular = self
        if isinstance(self.forgetting, Varying):
            tabular = self.redeclared(counts=(PacedCounts, writes(field=str(self.counts))))
        if (features := features_for(self, neighbours)) is None:
            return tabular
        if any(
            "counts" in declarations(each)
            for each in neighbours.operators
            if isinstance(each, Stage) and each is not self
        ):
            if "states" in neighbours.sizes:
                return tabular
            raise GraphError(
                "A planner, or a signal that reads `counts`, needs the transitions between states, "
                "and this domain has only features. Use Sarsa or WatkinsQ, with Novelty."
            )
        kept = "forgetting", "action", "pair_count", "state_count", "total_count"
        counter = FeatureCounts(name=self.name, **{key: getattr(self, key) for key in kept})
        return counter.with_features(features)

    def start(self) -> None:
        self.counts.kept_once, self.counts.log_kept = 1 - self.forgetting, log1p(-self.forgetting)

    def step(self) -> None:
        counts, s, a, following = self.counts, self.state, self.action, self.next_state
        counts.forget_at(self.forgetting)
        entry = counts.locate(s, a, following)
        self.total_count, self.state_count = counts.total, counts.arrived[following]
        self.pair_count, self.transition_count = counts.tried[s, a], counts.seen[entry]
        counts.add(entry, s, a, following, self.terminated)
