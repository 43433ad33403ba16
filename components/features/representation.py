"""How a stage that was written for states finds the features of its graph."""

from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from components.features.weights import DenseWeights, LazyWeights, TableWeights
from streams import (
    Declared,
    GraphError,
    Neighbours,
    Part,
    Stage,
    Table,
    Varying,
    option,
    parameter,
    reads,
)

Suited = TypeVar("Suited", bound=Declared)


class LinearRule(Stage):
    """The base of stages whose step size `alpha` applies to each of the weights that they move."""

    alpha: float = parameter(0.1, above=0, high=1)
    """Left at its default, it is at most 1 / the number of features that can be active at once."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._default_alpha = None if "alpha" in settings else self.alpha

    def with_features(self, features: "Features") -> Self:
        """The stage with features for its states. A subclass adds weights in place of its table."""
        stage, active = features.read_by(self), features.length
        if np.ndim(self.alpha) or isinstance(self.alpha, Varying):
            return stage
        if self.alpha is self._default_alpha:
            return stage.changed(alpha=min(self.alpha, 1 / active))
        if not features.is_dense and self.alpha * active > 2:
            raise GraphError(
                f"{self.name} would diverge: each of its {active} active features moves by alpha = "
                f"{self.alpha:g} of the error. Divide it among them, as in alpha=0.5 / {active}."
            )
        return stage


class Coding(Part):
    """Lists the features of a state that may be other than 0. A table has one: the state itself."""

    def count(self, state: Any) -> int:
        return 1

    def entry(self, state: Any, place: int) -> tuple[int, float]:
        """The number and the value of the feature at this place in the list."""
        return state, 1.0


class SparseCoding(Coding):
    """The same for a list of the binary features that are active."""

    def count(self, state: Any) -> int:
        return len(state)

    def entry(self, state: Any, place: int) -> tuple[int, float]:
        return state[place], 1.0


class DenseCoding(SparseCoding):
    """The same for a vector that holds every feature's value."""

    def entry(self, state: Any, place: int) -> tuple[int, float]:
        return place, state[place]


@dataclass(frozen=True)
class Features:
    """A `field` of `length` cells that stands for the state, and the `count` of its features.

    Floats are the values of dense features. Integers are the numbers of the active binary ones.
    """

    field: str
    length: int
    count: int
    is_dense: bool

    @property
    def coding(self) -> type[Coding]:
        return DenseCoding if self.is_dense else SparseCoding

    def input(self, prefix: str = "") -> tuple[Any, Any]:
        """The declaration that reads these features, or with "next_" those that follow."""
        return Table if self.is_dense else Table[int], reads(self.length, field=prefix + self.field)

    def read_by(self, stage: Suited) -> Suited:
        """The stage with features as its `state`, and as its `next_state` if it has one."""
        inputs = {"state": self.input()}
        if (upcoming := getattr(stage, "next_state", None)) is not None:
            inputs["next_state"] = self.input("next_")
        stage = stage.redeclared(**inputs)
        return stage if upcoming in (None, "next_state") else stage.changed(next_state=upcoming)


def features_for(stage: Any, neighbours: Neighbours) -> Features | None:
    """The vector that the stage was given as its `state`; by default, the graph's `features`."""
    field = str(stage.state)
    if field == "state" and (upcoming := getattr(stage, "next_state", None)) != "next_state":
        field = field if upcoming is None else str(upcoming).removeprefix("next_")
    if field == "state":
        field = "features"
        offered = "next_features" if neighbours.has("next_features") else field
        if offered == field and neighbours.sizes.get("states", 1) > 1:
            return None
        if not (neighbours.has(offered) or "states" in neighbours.sizes):
            require_no_observations(stage, neighbours)
        if neighbours.writes_later(offered) and neighbours.has("next_state"):
            return None
    written = field if neighbours.has(field) else f"next_{field}"
    kind, shape = neighbours.cells(written) if neighbours.has(written) else (int, ())
    if not shape:
        return None
    require_first(f"next_{field}", stage, neighbours)
    if len(shape) > 1:
        raise GraphError(f"{stage.name} needs {written!r} to be a vector, not of shape {shape}.")
    if np.dtype(kind).kind not in "iu":
        return Features(field, shape[0], shape[0], is_dense=True)
    count = getattr(neighbours.suited(written), "features", None)
    if not isinstance(count, int):
        count = neighbours.sizes.get("features")
    if count is None:
        raise GraphError(
            f"{stage.name} takes the integers in {written!r} for a list of the active features, "
            "and needs to know how many features there are. Declare `features: int = size(100)` "
            'beside them, give the source sizes={"features": 100}, or write floats.'
        )
    return Features(field, shape[0], count, is_dense=False)


def require_no_observations(stage: Any, neighbours: Neighbours) -> None:
    if domain := neighbours.writer("next_observation"):
        raise GraphError(
            f"{stage.name} needs states or features, but {domain.name} gives only observations. "
            "Put TileCoder() after the domain."
        )


def require_first(field: str, stage: Any, neighbours: Neighbours) -> None:
    """A stage that came before the writer of its features would read those of the last step."""
    if (writer := neighbours.writer(field)) and neighbours.writes_later(field):
        raise GraphError(
            f"{stage.name} reads {field!r} before {writer.name} writes it. Put {writer.name} first."
        )


def weights_for(features: Features | None, **sizes: int) -> type:
    """The part that holds a weight for each action and feature, or without features, each state."""
    options = {name: (int, option(value)) for name, value in sizes.items()}
    if features is None:
        return type(TableWeights().redeclared(**options))
    options["states"] = int, option(features.count)
    if features.is_dense:
        return type(DenseWeights().redeclared(**options))
    return type(LazyWeights().redeclared(active=(int, option(features.length)), **options))
