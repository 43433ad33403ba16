"""What the stages that turn observations into features share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from components.arrays import numbers
from streams import GraphError, Neighbours, Stage, Table, data, memory, option, reads, writes


@dataclass(frozen=True)
class Given:
    """Settings that hold several numbers, kept as one option so that they tell stages apart."""

    names: tuple[str, ...]
    values: tuple[Any, ...]

    def __repr__(self) -> str:
        pairs = zip(self.names, self.values, strict=True)
        return ", ".join(f"{name}={value}" for name, value in pairs if value not in (None, []))


class Encoder(Stage):
    """The base of stages that turn `next_observation` into `next_features`.

    It also writes `features`, which are those of `observation`. A subclass supplies `encode`, and
    `fitted`, which sets `length`, the number of cells that `encode` fills.
    """

    cell_type: ClassVar[Any] = float

    bounds: Given = option(Given(("low", "high"), (None, None)))
    dimensions: int = option(1, low=1)
    length: int = option(1, low=1)
    is_carried: bool = option(True)
    """Whether `observation` is always the last `next_observation`, whose features are known."""
    observation: Table = reads("dimensions")
    next_observation: Table = reads("dimensions")
    present: Table = writes("length", field="features")
    next_features: Table = writes("length")
    lowest: Table = data("dimensions")
    span: Table = data("dimensions")

    def __init__(
        self, *, low: ArrayLike | None = None, high: ArrayLike | None = None, **settings: Any
    ) -> None:
        for present, field in ("observation", "next_observation"), ("present", "next_features"):
            if isinstance(port := settings.get(field), str):
                settings.setdefault(present, port.removeprefix("next_"))
                if settings[present] == port:
                    raise GraphError(f'{field} must name a field that begins with "next_".')
        if isinstance(port := settings.get("observation"), str):
            settings.setdefault("next_observation", f"next_{port}")
        bounds = (
            None if given is None else numbers(name, given).tolist()
            for name, given in {"low": low, "high": high}.items()
        )
        super().__init__(bounds=Given(("low", "high"), tuple(bounds)), lowest=0, span=1, **settings)

    def __repr__(self) -> str:
        return super().__repr__().replace("bounds=", "").replace("grids=", "")

    def fitted(self) -> Self:
        """The stage with the settings that follow from its number of `dimensions`."""
        raise NotImplementedError

    def encode(self, observation: Table, features: Table) -> None:
        """Fills `features` with those of the observation."""
        raise NotImplementedError

    def among(self, neighbours: Neighbours) -> Self:
        present, upcoming = str(self.observation), str(self.next_observation)
        stage = self.changed(is_carried=not neighbours.has(present))
        if not neighbours.has(upcoming):
            if stage.is_carried:
                raise GraphError(
                    f"{self.name} reads {upcoming!r}, which nobody writes. Begin with a domain "
                    'such as MountainCar, or name another field: next_observation="...".'
                )
            upcoming = present  # nothing is known of the next step, so it offers no features
            stage = stage.changed(next_observation=present)
            stage = stage.redeclared(next_features=(self.cell_type, memory("length")))
        elif stage.is_carried:
            stage = stage.changed(observation=upcoming)
        _, shape = neighbours.cells(upcoming)
        if len(shape) != 1:
            raise GraphError(
                f"{self.name} needs {upcoming!r} to be a vector, not of shape {shape}."
            )
        low, high = self._bounds(neighbours.writer(upcoming), upcoming, shape[0])
        return stage.changed(dimensions=shape[0], lowest=low, span=high - low).fitted()

    def _bounds(self, domain: Any, field: str, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
        """The bounds that were given, or else the domain's."""
        if getattr(domain, "next_observation", None) != field:
            domain = None
        low, high = self.bounds.values
        low = getattr(domain, "low", -np.inf) if low is None else low
        high = getattr(domain, "high", np.inf) if high is None else high
        low, high = self.for_each("low", low, dimensions), self.for_each("high", high, dimensions)
        if len(unknown := np.flatnonzero(~(np.maximum(abs(low), abs(high)) < 1e30))):
            raise GraphError(
                f"{self.name} does not know the range of {field}[{unknown[0]}]. Give the range of "
                f"each of its {dimensions} numbers, as in low=[0, -1], high=[10, 1]."
            )
        if len(empty := np.flatnonzero(low >= high)):
            raise GraphError(
                f"{self.name}: high must be above low, but in dimension {empty[0]} is not."
            )
        return low, high

    def for_each(self, name: str, given: ArrayLike, dimensions: int) -> np.ndarray:
        """A setting that is one number, or one for each dimension, as the latter."""
        if np.shape(given) not in ((), (dimensions,)):
            raise GraphError(
                f"{self.name}: {name} must be one number, or one for each of the observation's "
                f"{dimensions} dimensions, not {np.size(given)}."
            )
        return np.broadcast_to(given, dimensions)

    def reset(self) -> None:
        self.encode(self.next_observation, self.next_features)

    def step(self) -> None:
        if self.is_carried:
            self.present = self.next_features
        else:
            self.encode(self.observation, self.present)
        self.encode(self.next_observation, self.next_features)
