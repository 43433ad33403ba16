"""Tile coding."""

from collections.abc import Sequence
from math import floor, prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from components.arrays import indices
from components.features.encoder import Encoder, Given
from streams import GraphError, Table, option, size, writes

GRID_SETTINGS = "tiles", "groups", "wrap"
PRIME = 2**31 - 1
MAX_TILINGS, MAX_TILES = 2**12, 2**20
"""Along one dimension, so that a hash stays within 64 bits."""
MAX_STEPS = MAX_TILINGS * MAX_TILES
MAX_ACTIVE = 100_000


class TileCoder(Encoder):
    """Binary features from overlapping grids, called tilings. One tile of each grid is active.

        the tile along dimension j of tiling i = ⌊tiles × (x - low) / (high - low) + offset(i, j)⌋

    Sutton and Barto, 2018, section 9.5.4. The offset is the fractional part of i (2j + 1) /
    tilings. The field `next_features` lists the active tiles. A number outside its range counts as
    the nearest one inside.

    - `tilings`: the number of grids for each group.
    - `tiles`: the tiles across the range of a dimension: one number, or one for each dimension.
    - `low`, `high`: the range of each dimension. By default they are the domain's.
    - `groups`: lists of dimensions, each with tilings of its own, as in `[[0], [1], [0, 1]]`. By
      default all dimensions form one group. An empty group is a feature that is always active.
    - `wrap`: the dimensions, such as angles, in which `high` is the same place as `low`.
    - `hashed`: if given, the tiles are hashed into this many features.
    """

    cell_type = int

    grids: Given = option(Given(GRID_SETTINGS, (8, None, [])))
    tilings: int = option(8, low=1, high=MAX_TILINGS)
    hashed: int = option(0, low=0, high=PRIME)
    features: int = option(1)
    """The number of features."""
    wraps: bool = option(False)
    present: Table[int] = writes("length", field="features")  # type: ignore[assignment]
    next_features: Table[int] = writes("length")  # type: ignore[assignment]

    # `fitted` sets these arrays. They are constants, which the compiler folds into its code.
    steps: np.ndarray
    """The range of each dimension, counted in the steps by which tilings are offset."""
    sides: np.ndarray
    """The tiles along each dimension. The offsets need one more, unless the dimension wraps."""
    members: np.ndarray
    """A row of dimensions for each group."""
    strides: np.ndarray
    """What a tile further along each member adds to a feature's number; 0 pads a short group."""
    firsts: np.ndarray
    """The first feature of each tiling."""

    def __init__(
        self,
        tilings: int = 8,
        tiles: ArrayLike = 8,
        *,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        groups: Sequence[Sequence[int]] | None = None,
        wrap: Sequence[int] = (),
        hashed: int | None = None,
        **settings: Any,
    ) -> None:
        if not (tiles := indices("tiles", tiles, MAX_TILES)).all():
            raise GraphError("TileCoder: tiles must be at least 1.")
        if groups is not None:
            listed = [indices("A dimension in groups", group) for group in groups]
            if not listed or any(group.ndim != 1 for group in listed):
                raise GraphError(
                    "TileCoder: groups is a list of lists, such as [[0], [1], [0, 1]]."
                )
            groups = [group.tolist() for group in listed]
        wrapped = indices("A dimension in wrap", wrap).ravel()
        if np.asarray(wrap).dtype == bool:
            wrapped = np.flatnonzero(wrapped)
        grids = Given(GRID_SETTINGS, (tiles.tolist(), groups, wrapped.tolist()))
        settings |= {"grids": grids, "tilings": tilings, "hashed": hashed or 0}
        super().__init__(low=low, high=high, **settings)

    def fitted(self) -> Self:
        tiles, groups, wrap = self.grids.values
        tiles, groups = (
            self.for_each("tiles", tiles, self.dimensions),
            groups or [range(self.dimensions)],
        )
        groups = [indices("A dimension in groups", group, self.dimensions) for group in groups]
        wrapped = indices("A dimension in wrap", wrap, self.dimensions)
        sides = tiles + ~np.isin(range(self.dimensions), wrapped)
        members, strides = np.zeros((2, len(groups), max(1, *map(len, groups))), int)
        room = self._room([prod(sides[group].tolist()) for group in groups])
        for row, group in enumerate(groups):
            members[row, : len(group)] = group
            for place in range(len(group)):
                strides[row, place] = (
                    pow(48271, 1 + place + 97 * row, PRIME)  # scattered, and the same everywhere
                    if self.hashed
                    else prod(sides[group[place + 1 :]])
                )
        stage = self.changed(
            features=self.hashed or room.sum(),
            length=len(room),
            wraps=wrapped.size > 0,
        )
        stage = stage.redeclared(
            steps=tiles * self.tilings,
            sides=sides,
            members=members,
            strides=strides,
            firsts=room.cumsum() - room,
        )
        if str(self.present) != "features":  # a graph has one size of each name
            return stage
        return stage.redeclared(features=(int, size(stage.features)))

    def _room(self, grids: list[int]) -> np.ndarray:
        """The features of each tiling. Hashed tilings share none, so no feature is active twice."""
        active = len(grids) * self.tilings
        if active > MAX_ACTIVE:
            raise GraphError(f"{self.name} has {active:,} tilings; the limit is {MAX_ACTIVE:,}.")
        if 0 < self.hashed < active:
            raise GraphError(f"{self.name}: hashed must be at least {active}, the active features.")
        if not self.hashed and (count := sum(grids) * self.tilings) > PRIME:
            raise GraphError(
                f"{self.name} would have {count:,} features. Give it smaller groups of "
                "dimensions, as in groups=[[0, 1], [2, 3]], or hash them, as in hashed=65536."
            )
        if self.hashed:
            return np.full(active, self.hashed // active)
        return np.repeat(grids, self.tilings)

    def encode(self, observation: Table, features: Table) -> None:
        tilings = self.tilings
        features.fill(0)
        for group in range(len(self.members)):
            for place in range(self.members.shape[1]):
                dimension, stride = self.members[group, place], self.strides[group, place]
                position = self.position(observation[dimension], dimension)
                for tiling in range(tilings):
                    tile = (position + tiling * (2 * place + 1) % tilings) // tilings
                    if self.wraps and tile == self.sides[dimension]:
                        tile = 0
                    features[group * tilings + tiling] += tile * stride
        for cell in range(self.length):
            if self.hashed:
                features[cell] = features[cell] % PRIME % max(1, self.hashed // self.length)
            features[cell] += self.firsts[cell]

    def position(self, value: float, dimension: int) -> int:
        """How many of the dimension's `steps` lie below the value."""
        share = (value - self.lowest[dimension]) / self.span[dimension]
        if self.wraps and self.steps[dimension] == self.sides[dimension] * self.tilings:
            share -= floor(share)
        position = int(min(max(share, 0.0), 1.0) * self.steps[dimension])
        return position % MAX_STEPS  # this changes nothing, but shows that it is not negative
