"""The declarations in a stage's class body."""

import operator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from math import inf, nextafter
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streams.errors import GraphError, SettingError, suggest
from streams.varying import as_varying

Dimension = str | int
_BOUNDS = {
    "at least": operator.ge,
    "above": operator.gt,
    "at most": operator.le,
    "below": operator.lt,
}


class Role(Enum):
    """The kinds of field that a stage can declare."""

    PARAMETER, OPTION, SIZE, DATA, READS, WRITES, MEMORY, PART = range(1, 9)
    __hash__ = object.__hash__  # Enum's own is written in Python, and slow


PORTS = (Role.READS, Role.WRITES)
_NUMBERS = (Role.PARAMETER, Role.OPTION, Role.SIZE)


@dataclass(frozen=True)
class Field:
    """One declaration. `name` and `kind` come from the class body: a number type, or a part."""

    role: Role
    default: Any = None
    dimensions: tuple[Dimension, ...] = ()
    bounds: tuple[tuple[str, float], ...] = ()
    choices: tuple[Any, ...] = ()
    port: str | None = None
    delayed: bool = False
    name: str = ""
    kind: Any = float
    in_place: bool = False
    """Whether kernels read this data where it lies. It must then have 8-byte cells, in order."""

    def __get__(self, part: Any, owner: type | None = None) -> Any:
        return self if part is None else part._settings[self.name]

    def __set__(self, part: Any, value: Any) -> None:
        raise AttributeError(f"Settings are fixed. Make a new stage with {self.name}=...")

    def accept(self, owner: str, value: Any) -> Any:
        """`value` as the engine keeps it, or an error that says what is allowed."""
        if self.role in _NUMBERS and self._is_plainly_allowed(value):
            if self.role is not Role.PARAMETER:
                return self.kind(value)
            numbers = np.array(value, self.kind)
            numbers.setflags(write=False)
            return numbers
        label = f"{owner}: {self.name}"
        if self.role is Role.PARAMETER and (varying := as_varying(label, value)):
            return varying
        if self.role in (Role.PARAMETER, Role.DATA):
            return self.numbers(label, value)
        if self.role in (Role.READS, Role.WRITES):
            if not isinstance(value, str) or not value:
                raise GraphError(f"{label} is a field; give it another field's name, not a value.")
        elif self.role is Role.PART:
            if not isinstance(value, self.kind):
                raise GraphError(f"{label} must be a {self.kind.__name__}, not {value!r}.")
        elif not isinstance(value, str | int) and np.ndim(value):
            raise GraphError(f"{label} takes one value for all runs.")
        elif self.choices:
            if value not in self.choices:
                hint = suggest(str(value), map(str, self.choices))
                raise SettingError(label, f"cannot be {value!r}. {hint}", value)
            return self.choices[self.choices.index(value)]
        elif self.kind in (int, float):
            return self.numbers(label, value).item()
        return value

    def starting(self, label: str) -> Any:
        """The `initial` or `default` value, as a number or a table of the field's type."""
        keyword = "default" if self.role is Role.READS else "initial"
        numbers = self.numbers(f"{label}: {keyword}", self.default)
        return numbers if numbers.ndim else numbers.item()

    def allowed(self) -> tuple[float, float]:
        """The least and the greatest value within the bounds, or infinity where there is none."""
        limits, kind = dict(self.bounds), np.dtype(self.kind).kind
        least = limits.get(
            "at least", nextafter(limits["above"], inf) if "above" in limits else -inf
        )
        most = limits.get("at most", nextafter(limits["below"], -inf) if "below" in limits else inf)
        if kind == "b":
            return 0, 1
        return (least, most) if kind == "f" else (float(np.ceil(least)), float(np.floor(most)))

    @cached_property
    def _finite_bounds(self) -> tuple[float, float]:
        """Within these, a number needs no further check."""
        least, most = self.allowed()
        return max(least, -(2**53)), min(most, 2**53)

    def _is_plainly_allowed(self, value: Any) -> bool:
        """A quick check of the usual settings. `numbers` deals with all others."""
        if type(value) is np.ndarray and value.dtype == self.kind and value.ndim == 1:
            ends = (value.min(), value.max()) if len(value) and self.role is Role.PARAMETER else ()
        else:
            ends = (value, value) if type(value) in (int, self.kind) else ()
        if not ends or self.kind not in (int, float) or self.choices:
            return False
        least, most = self._finite_bounds
        return least <= ends[0] and ends[1] <= most

    def rule(self) -> str:
        """The values that are allowed, in words."""
        kind = {"f": "finite", "b": "True or False"}.get(np.dtype(self.kind).kind, "a whole number")
        return " and ".join([kind, *(f"{words} {limit:g}" for words, limit in self.bounds)])

    def numbers(self, label: str, value: Any) -> np.ndarray:
        """`value` as a read-only array of the field's type, or an error."""
        try:
            given = np.asarray(value)
        except ValueError:
            raise GraphError(f"{label} has rows of different lengths.") from None
        if given.dtype.kind not in "biuf":
            raise GraphError(f"{label} must be a number or numbers, not {value!r:.60}.")
        if self.role is Role.PARAMETER and given.ndim > 1:
            raise GraphError(f"{label} takes a number or one per run, not shape {given.shape}.")
        is_setting = self.role not in (Role.READS, Role.WRITES, Role.MEMORY)
        rules = {"finite": np.isfinite(given)} if is_setting else {}
        rules |= _fitting(given, np.dtype(self.kind))
        if self.bounds:
            allowed = " and ".join(f"{words} {limit:g}" for words, limit in self.bounds)
            rules[allowed] = np.all([_BOUNDS[w](given, limit) for w, limit in self.bounds], axis=0)
        for rule, holds in rules.items():
            if not holds.all():
                wrong = given[~holds][0]
                raise SettingError(label, f"must be {rule}, not {wrong}.", wrong)
        numbers = given.astype(self.kind)
        numbers.flags.writeable = False
        return numbers


def _fitting(given: np.ndarray, kind: np.dtype) -> dict[str, np.ndarray]:
    """What the numbers must be for that type to hold them, and which of them are."""
    if kind.kind == "b":
        return {"True or False": (given == 0) | (given == 1)}
    if kind.kind not in "iu":
        return {
            f"within the range of {kind}": ~np.isfinite(given) | (abs(given) <= np.finfo(kind).max)
        }
    if given.dtype.kind == "b":
        return {}
    low, high = np.iinfo(kind).min, np.iinfo(kind).max
    return {
        "a whole number": np.isfinite(given) & (given == np.round(given)),
        f"from {low} to {high}": (given >= low) & (given < high + 1),
    }


def _bounds(*limits: float | None) -> tuple[tuple[str, float], ...]:
    return tuple((w, limit) for w, limit in zip(_BOUNDS, limits, strict=True) if limit is not None)


def parameter(
    default: float | None = None,
    *,
    low: float | None = None,
    above: float | None = None,
    high: float | None = None,
    below: float | None = None,
) -> Any:
    """A number, or one per run. `low` and `high` are allowed values; `above` and `below` not.

    It can also be given a function of `t` or of `episode`, a field's name, or an Observable.
    """
    return Field(Role.PARAMETER, default, bounds=_bounds(low, above, high, below))


def option(
    default: Any = None,
    *,
    choices: tuple[Any, ...] = (),
    low: float | None = None,
    high: float | None = None,
) -> Any:
    """A name, flag, count or function that all runs share. Each value compiles separately."""
    choices = (False, True) if isinstance(default, bool) else choices
    return Field(Role.OPTION, default, bounds=_bounds(low, None, high, None), choices=choices)


def size(declared: int | None = None) -> Any:
    """A dimension of the graph, such as `actions`. With a value it declares it; else reads it."""
    return Field(Role.SIZE, declared, bounds=(("at least", 1),))


def data(*dimensions: Dimension) -> Any:
    """A read-only table that all runs share, given when the stage is made."""
    return Field(Role.DATA, dimensions=dimensions)


def reads(
    *dimensions: Dimension, field: str | None = None, default: Any = None, delayed: bool = False
) -> Any:
    """An input, from the field of the same name or from `field`.

    `default` stands in when nobody writes it. `delayed` allows a writer later in the loop, whose
    value is then the previous step's. A table is always read as it stands.
    """
    return Field(Role.READS, default, dimensions, port=field, delayed=delayed)


def writes(*dimensions: Dimension, field: str | None = None, initial: ArrayLike = 0) -> Any:
    """An output, to the field of the same name or to `field`. It keeps its value between steps."""
    return Field(Role.WRITES, initial, dimensions, port=field)


def memory(*dimensions: Dimension, initial: ArrayLike = 0) -> Any:
    """Private state: a number, or with dimensions a table. `initial` may give each cell's value."""
    return Field(Role.MEMORY, initial, dimensions)


def part(default: Any = None) -> Any:
    """A private `Part`, such as a `Random` stream, with fields and methods of its own."""
    return Field(Role.PART, default)


def whole_number(label: str, value: Any, low: int = 1, high: int = 2**40) -> int:
    """`value` as an int from `low` to `high`, or an error."""
    if type(value) is int and low <= value <= high:
        return value
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or isinstance(value, bool) or value < low:
        raise SettingError(
            label, f"must be a whole number of at least {low}, not {value!r}.", value
        )
    if value > high:
        raise SettingError(label, f"must be at most {high:,}, not {value!r}.", value)
    return int(value)
