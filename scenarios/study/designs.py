"""Experimental designs, which choose the combinations of factor values that a study runs.

The designs come from pydoe and SciPy. Those are slow to import, so each is imported only when a
design's points are needed.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import ClassVar

import numpy as np

from scenarios.analysis.coding import Coding, Order, Shape
from scenarios.command import UsageError, require_count, unknown
from scenarios.study.factors import Categorical, Factor, Integer

Columns = dict[str, np.ndarray]


class Design(ABC):
    """A rule that chooses points. ``order`` is the largest model that they are meant to fit."""

    order: ClassVar[Order] = "quadratic"

    @property
    def region(self) -> Shape:
        """The shape of the sampled region, inside which the analysis looks for an optimum."""
        return "box"

    def codings(self, factors: Sequence[Factor]) -> list[Coding]:
        """How each factor's values map to the model's coded units."""
        return [factor.coding(1) for factor in factors]

    @abstractmethod
    def size(self, factors: Sequence[Factor]) -> int:
        """The number of points. It is found without building them, since they may be too many."""

    @abstractmethod
    def points(self, factors: Sequence[Factor], seed: int) -> Columns:
        """A column for each factor, with the factor's value at each point, in its own units."""


class _Crossed(Design):
    """A classical design, repeated for every combination of the categorical factors' choices.

    In a two-level design, a factor with two choices takes a column of the design instead.
    """

    fewest: ClassVar[int] = 1

    @abstractmethod
    def _units(self, count: int) -> np.ndarray:
        """The points for ``count`` factors, in units where the factors' limits are -1 and +1."""

    def _rows(self, count: int) -> int:
        return _laid_out(self, count)[1].shape[1]

    def _divide(self, factors: Sequence[Factor]) -> tuple[list[Factor], list[Categorical]]:
        has_two_levels = self.order != "quadratic"
        crossed = [
            factor
            for factor in factors
            if isinstance(factor, Categorical) and not (has_two_levels and len(factor.choices) == 2)
        ]
        placed = [factor for factor in factors if factor not in crossed]
        if len(placed) < self.fewest:
            raise UsageError(
                f"{type(self).__name__} needs {self.fewest} or more numeric factors, "
                f"not {len(placed)}; FullFactorial takes any number"
            )
        return placed, crossed

    def size(self, factors: Sequence[Factor]) -> int:
        placed, crossed = self._divide(factors)
        return self._rows(len(placed)) * prod(len(factor.choices) for factor in crossed)

    def points(self, factors: Sequence[Factor], seed: int) -> Columns:
        placed, crossed = self._divide(factors)
        levels, places = _laid_out(self, len(placed))
        row, *choices = _combinations([places.shape[1], *(len(f.choices) for f in crossed)])
        columns = {
            factor.name: factor.at(np.sign(levels) if _is_coarse(factor, levels) else levels)[at]
            for factor, at in zip(placed, places[:, row] if crossed else places, strict=True)
        }
        for factor, choice in zip(crossed, choices, strict=True):
            columns[factor.name] = np.array(factor.choices, dtype=object)[choice]
        return {factor.name: columns[factor.name] for factor in factors}


@dataclass(frozen=True)
class CentralComposite(_Crossed):
    """The corners of a cube, star points along each axis, and centre points (Box and Wilson, 1951).

    An ``inscribed`` design puts the star points at the factors' limits, and the cube inside them. A
    ``circumscribed`` design puts the cube at the limits, and the star points beyond them. A
    ``face-centred`` design puts both at the limits. ``centre`` gives the numbers of centre points
    that go with the cube and with the star.
    """

    kind: str = "inscribed"
    centre: tuple[int, int] = (4, 4)
    fewest = 2
    _FACES: ClassVar = {"inscribed": "cci", "circumscribed": "ccc", "face-centred": "ccf"}

    def __post_init__(self) -> None:
        if self.kind not in self._FACES:
            raise unknown("kind of central composite design", self.kind, list(self._FACES))
        if np.shape(self.centre) != (2,):
            raise UsageError(f"centre needs two counts, such as (4, 4), not {self.centre!r}")
        for count in self.centre:
            require_count("centre", count, 0)
        object.__setattr__(self, "centre", tuple(self.centre))

    @property
    def region(self) -> Shape:
        return "box" if self.kind == "face-centred" else "ball"

    def __str__(self) -> str:
        return f"{self.kind} central composite"

    def codings(self, factors: Sequence[Factor]) -> list[Coding]:
        """Code each factor so that the cube's corners are at -1 and +1."""
        levels, places = _laid_out(self, len(self._divide(factors)[0]))
        cube = abs(levels.item(places[0, 0]))
        return [factor.coding(1 if _is_coarse(factor, levels) else cube) for factor in factors]

    def _rows(self, count: int) -> int:
        return 2**count + 2 * count + sum(self.centre)

    def _units(self, count: int) -> np.ndarray:
        from pydoe import ccdesign, star

        # With few factors and many centre points, the orthogonal spacing would put the star points
        # inside the cube. Use the rotatable spacing then.
        _, alpha = star(count, "orthogonal", self.centre)
        spacing = "orthogonal" if alpha > 1 else "rotatable"
        return ccdesign(count, self.centre, spacing, self._FACES[self.kind])


@dataclass(frozen=True)
class BoxBehnken(_Crossed):
    """A design with three levels of each factor, and no corner points (Box and Behnken, 1960)."""

    fewest = 3

    def __str__(self) -> str:
        return "Box-Behnken"

    def _units(self, count: int) -> np.ndarray:
        from pydoe import bbdesign

        return bbdesign(count)


@dataclass(frozen=True)
class FractionalFactorial(_Crossed):
    """The smallest part of a two-level factorial design that has a ``resolution`` from 3 to 6.

    At resolution 3, main effects can be told apart from each other. At 4, they can also be told
    apart from two-factor interactions. At 5, those interactions can be told apart from each other
    too.
    """

    resolution: int = 5
    order = "interactions"
    fewest = 2

    def __post_init__(self) -> None:
        if self.resolution not in range(3, 7):
            raise UsageError(f"resolution must be 3, 4, 5 or 6, not {self.resolution!r}")

    def __str__(self) -> str:
        return f"fractional factorial of resolution {self.resolution}"

    def _units(self, count: int) -> np.ndarray:
        from pydoe import fracfact_by_res

        try:
            return fracfact_by_res(count, self.resolution)
        except ValueError as error:
            raise UsageError(str(error)) from None


@dataclass(frozen=True)
class PlackettBurman(_Crossed):
    """Estimates many main effects from the fewest points (Plackett and Burman, 1946)."""

    order = "linear"

    def __str__(self) -> str:
        return "Plackett-Burman"

    def _units(self, count: int) -> np.ndarray:
        from pydoe import pbdesign

        return pbdesign(count)


@dataclass(frozen=True)
class FullFactorial(Design):
    """Every combination of evenly spaced levels of the factors.

    ``levels`` is one count for all factors, or a dict of counts, in which an omitted factor has
    three levels. A categorical factor takes all its choices. An integer factor never has more
    levels than values.
    """

    levels: int | Mapping[str, int] = 3

    def __str__(self) -> str:
        return "full factorial"

    def _counts(self, factors: Sequence[Factor]) -> list[int]:
        names = [factor.name for factor in factors]
        given = self.levels
        asked = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
        for name, count in asked.items():
            if name not in names:
                raise unknown("factor", name, names)
            require_count("levels", count, 2)
        counts = []
        for factor in factors:
            count = asked.get(factor.name, 3)
            if isinstance(factor, Integer):
                count = min(count, int(factor.high - factor.low) + 1)
            counts.append(len(factor.choices) if isinstance(factor, Categorical) else count)
        return counts

    def size(self, factors: Sequence[Factor]) -> int:
        return prod(self._counts(factors))

    def points(self, factors: Sequence[Factor], seed: int) -> Columns:
        counts = self._counts(factors)
        return {
            factor.name: factor.at(np.linspace(-1, 1, count))[level]
            for factor, count, level in zip(factors, counts, _combinations(counts), strict=True)
        }


@dataclass(frozen=True)
class Sobol(Design):
    """Quasi-random points over the whole box, for sensitivity indices (Saltelli and others, 2010).

    With k factors, the design has ``samples`` × (k + 2) points. They are two matrices of points,
    A and B, and then for each factor a copy of A in which that factor's column comes from B.
    """

    samples: int = 1024

    def __post_init__(self) -> None:
        require_count("samples", self.samples, 2)
        if self.samples & (self.samples - 1):
            raise UsageError(f"samples must be a power of two, such as 1024, not {self.samples}")

    def __str__(self) -> str:
        return f"Sobol, with {self.samples:,} samples"

    def size(self, factors: Sequence[Factor]) -> int:
        return self.samples * (len(factors) + 2)

    def points(self, factors: Sequence[Factor], seed: int) -> Columns:
        from scipy.stats import qmc

        count = len(factors)
        shares = qmc.Sobol(2 * count, rng=seed).random(self.samples).T
        columns = {}
        for i, factor in enumerate(factors):
            a, b = factor.quantile(shares[i]), factor.quantile(shares[count + i])
            columns[factor.name] = np.concatenate(
                [a, b, *(b if j == i else a for j in range(count))]
            )
        return columns


@lru_cache(maxsize=1)
def _laid_out(design: _Crossed, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The design's distinct levels, and the index of each factor's level at each point."""
    units = design._units(count)
    levels = np.unique(units[:, 0])  # every column has them all
    return levels, (levels[1:, None, None] <= units.T).sum(axis=0, dtype=np.int8)


def _is_coarse(factor: Factor, levels: np.ndarray) -> bool:
    """Whether an integer factor has too few values to keep the design's levels distinct.

    Such a factor is run only at its two limits and its centre.
    """
    return isinstance(factor, Integer) and len(np.unique(factor.at(levels))) < len(levels)


def _combinations(counts: Sequence[int]) -> np.ndarray:
    """Every combination of indices below ``counts``, with one combination in each column."""
    return np.indices(counts).reshape(len(counts), -1)
