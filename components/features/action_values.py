"""Lets a policy that was written for a table of values choose from a linear function."""

from dataclasses import replace
from functools import cache
from typing import Any

from components.features.representation import Suited, features_for, require_first
from components.features.weights import Weights
from streams import GraphError, Neighbours, Table, declarations, memory, reads


def reading_weights(policy: Suited, neighbours: Neighbours) -> Suited:
    """The policy as it is, or if its `values` are weights, one that works out their values first.

    That policy sees a table with one state, whose row holds w · x' for each action.
    """
    field = getattr(policy, "values", None)
    learner: Any = neighbours.writer(field) if isinstance(field, str) else None
    if field is None or not hasattr(learner, "with_features"):
        return policy
    features = features_for(learner, replace(neighbours, position=neighbours.writers[field]))
    if features is None:
        return policy
    require_first(f"next_{features.field}", policy, neighbours)
    for name, declaration in declarations(policy).items():
        if name != "values" and "states" in declaration.dimensions:
            raise GraphError(
                f"{policy.name} has a table of states, {name}, but {learner.name} learns from "
                "features. Use a policy that needs only values, such as EpsilonGreedy or Softmax."
            )
    return policy.redeclared(
        learned=(Weights, reads(field=field)),
        next_features=features.input("next_"),
        values=(Table, memory(1, "actions")),
        next_state=0,
        step=_with_values(type(policy).step),
    )


@cache
def _with_values(choose: Any) -> Any:
    def step(self: Any) -> None:
        for action in range(self.values.shape[1]):
            self.values[0, action] = self.learned[self.next_features, action]
        choose(self)

    return step
