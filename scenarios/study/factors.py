"""What a study varies: quantities on a linear or log scale, integers, and choices among names."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from scenarios.analysis.coding import Categorical as Levels
from scenarios.analysis.coding import Numeric
from scenarios.command import UsageError

# Up to this many values are rounded for display. More would be a random sample, which nobody reads.
_MOST_LEVELS = 1000


@dataclass(frozen=True)
class Linear:
    """A continuous factor from ``low`` to ``high``. With ``log``, it is spaced on a log scale."""

    name: str
    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        Numeric(self.name, self.low, self.high, self.log)  # refuses a bad range

    def check(self, value: Any) -> None:
        """Refuse a value that is not of this factor's kind. It may lie beyond the range."""
        is_whole = isinstance(self, Integer)
        if not (isinstance(value, Real) and isfinite(value)) or (is_whole and value % 1):
            kind = "a whole number" if is_whole else "a number"
            raise UsageError(f"factor {self.name!r} takes {kind}, not {value!r}")

    def __str__(self) -> str:
        kind = "whole numbers from " if isinstance(self, Integer) else ""
        return f"{kind}{self.low:g} to {self.high:g}{', on a log scale' if self.log else ''}"

    def coding(self, cube: float) -> Numeric:
        """The coding in which -1 and +1 lie ``cube`` of the way from the centre to the limits."""
        low, high = self._decode(np.array([-cube, cube])).tolist()
        return Numeric(self.name, low, high, self.log, isinstance(self, Integer))

    def at(self, units: np.ndarray) -> np.ndarray:
        """The factor's values at these positions, where -1 is ``low`` and +1 is ``high``."""
        return self._decode(units)

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        """The factor's values at these positions, where 0 is ``low`` and 1 is ``high``."""
        return self.at(2 * shares - 1)

    def _decode(self, units: np.ndarray) -> np.ndarray:
        values = Numeric(self.name, self.low, self.high, self.log).decode(units)
        if len(values) <= _MOST_LEVELS:  # so that a table shows 0.001, not 0.0010000000000000002
            values = np.array([float(f"{value:.14g}") for value in values.tolist()])
        values = np.where(np.abs(units) < 1, values.clip(self.low, self.high), values)
        values[units == -1], values[units == 1] = self.low, self.high
        return values


@dataclass(frozen=True)
class Log(Linear):
    """A positive factor that is spaced on a log scale, such as a learning rate."""

    log: bool = True


@dataclass(frozen=True)
class Integer(Linear):
    """A whole number from ``low`` to ``high``, both included."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low % 1 or self.high % 1:
            raise UsageError(f"integer factor {self.name!r} needs whole numbers as its limits")

    def at(self, units: np.ndarray) -> np.ndarray:
        return self._decode(units).round().astype(np.int64)

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        wider = Linear(self.name, self.low - 0.5, self.high + 0.5, self.log)
        return wider.quantile(shares).round().clip(self.low, self.high).astype(np.int64)


@dataclass(frozen=True)
class Categorical:
    """One of several ``choices``, which are names, numbers or booleans."""

    name: str
    choices: Sequence[Any]

    def __post_init__(self) -> None:
        if isinstance(self.choices, str):
            raise UsageError(f"factor {self.name!r} needs a list of choices, not one string")
        choices = tuple(c.item() if isinstance(c, np.generic) else c for c in self.choices)
        if not all(isinstance(choice, str | int | float) for choice in choices):
            raise UsageError(
                f"the choices of factor {self.name!r} must be names, numbers or booleans; "
                "look anything else up by name inside your function"
            )
        if not 2 <= len(set(choices)) == len(choices):
            raise UsageError(f"factor {self.name!r} needs two or more choices, all different")
        object.__setattr__(self, "choices", choices)

    def __str__(self) -> str:
        return ", ".join(map(str, self.choices))

    def check(self, value: Any) -> None:
        if value not in self.choices:
            raise UsageError(f"factor {self.name!r} takes one of {self.choices}, not {value!r}")

    def coding(self, cube: float) -> Levels:
        return Levels(self.name, tuple(self.choices))

    def at(self, units: np.ndarray) -> np.ndarray:
        """The choices at these positions. Each choice gets an equal part of -1 to +1."""
        return self.quantile((units + 1) / 2)

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        count = len(self.choices)
        return np.array(self.choices, dtype=object)[(shares * count).astype(int).clip(0, count - 1)]


Factor = Linear | Categorical
