"""How a factor maps between its natural units and the coded units that models are fitted in."""

from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scenarios.analysis import DataError

Array = NDArray[np.float64]
Settings = dict[str, Any]

# The region sampled: the box that holds the runs, or the ball through their star points.
Shape = Literal["ball", "box"]
Order = Literal["linear", "interactions", "quadratic"]

# Where a factor exists: each pair names a categorical factor, and the levels that it must be among.
Condition = tuple[tuple[str, tuple[Any, ...]], ...]

# In place of a level, this asks a model for its average over the levels.
AVERAGE = object()


@dataclass(frozen=True)
class Numeric:
    """A numeric factor. `low` and `high` are the values that become -1 and +1 in coded units.

    Runs may lie outside that range. For example, a central composite design has its cube at `low`
    and `high`, and its star points beyond. With `log_gap`, the scale is the logarithm of 1 - x,
    which suits discounts such as 0.9, 0.99 and 0.999.
    """

    name: str
    low: float
    high: float
    log: bool = False
    integer: bool = False
    when: Condition = ()
    log_gap: bool = False

    def __post_init__(self) -> None:
        given = f"factor {self.name!r} has the range {self.low!r} to {self.high!r}"
        are_numbers = all(isinstance(v, Real) and isfinite(v) for v in (self.low, self.high))
        if not (are_numbers and self.low < self.high):
            raise DataError(f"{given}; it needs two finite numbers, the lower first")
        if not 1e-300 < self.high - self.low < 1e300:
            raise DataError(f"{given}, which is too narrow or too wide to code")
        if self.log and self.low <= 0:
            raise DataError(f"{given}; a log scale needs positive values")
        if self.log_gap and (self.log or self.high >= 1):
            raise DataError(f"{given}; log_gap needs values below 1, and cannot go with log")

    @property
    def scale(self) -> str:
        return "log of 1 − x" if self.log_gap else "log" if self.log else "linear"

    def encode(self, natural: ArrayLike) -> Array:
        low, high, values = (self._straighten(v) for v in (self.low, self.high, natural))
        return (values - (low + high) / 2) / ((high - low) / 2)

    def decode(self, coded: ArrayLike) -> Array:
        """Natural values, not rounded even for an integer factor."""
        x = np.asarray(coded, dtype=float)
        low, high = self._straighten(self.low), self._straighten(self.high)
        values = (low + high) / 2 + x * (high - low) / 2
        with np.errstate(over="ignore"):
            return -np.expm1(-values) if self.log_gap else np.exp(values) if self.log else values

    def _straighten(self, natural: ArrayLike) -> Array:
        values = np.asarray(natural, dtype=float)
        return -np.log1p(-values) if self.log_gap else np.log(values) if self.log else values


@dataclass(frozen=True)
class Categorical:
    """A factor that is a choice among `levels`.

    The coding is sum-to-zero, with a column for each level but the first. For example, three levels
    are coded as (-1, -1), (1, 0) and (0, 1).
    """

    name: str
    levels: tuple[Any, ...]
    when: Condition = ()

    def encode(self, natural: Any) -> Array:
        """The coded columns, with a row for one level, or for each level in a list or array."""
        position = {level: i for i, level in enumerate((*self.levels, AVERAGE))}
        values = natural if isinstance(natural, list | np.ndarray) else [natural]
        try:
            rows = np.array([position[value] for value in values])[:, None]
        except KeyError as unknown:
            raise DataError(f"factor {self.name!r} has no level {unknown}") from None
        return np.subtract(rows == np.arange(1, len(self.levels)), rows == 0, dtype=float)


Coding = Numeric | Categorical
