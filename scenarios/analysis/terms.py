"""The terms of a polynomial model, and their columns in its matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations, product
from math import prod

import numpy as np

from scenarios.analysis import DataError
from scenarios.analysis.coding import Array, Categorical, Coding, Numeric, Order, Settings
from scenarios.analysis.conditions import can_interact, is_active

BLOCK_ROWS = 2_048
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000


@dataclass(frozen=True)
class Term:
    """A product of factors: none for the intercept, the same one twice for a square."""

    factors: tuple[Coding, ...] = ()

    @property
    def is_square(self) -> bool:
        return len(self.factors) == 2 and self.factors[0] == self.factors[1]

    @cached_property
    def name(self) -> str:
        return self._join([factor.name for factor in self.factors])

    @cached_property
    def width(self) -> int:
        return prod(len(_labels(factor)) for factor in self.factors)

    @property
    def labels(self) -> list[str]:
        """A name for each of its columns."""
        return [self._join(parts) for parts in product(*map(_labels, self.factors))]

    def _join(self, parts: Sequence[str]) -> str:
        return f"{parts[0]}^2" if self.is_square else ":".join(parts) or "Intercept"


INTERCEPT = Term()


def _labels(factor: Coding) -> list[str]:
    if isinstance(factor, Categorical):
        return [f"{factor.name}[{level}]" for level in factor.levels[1:]]
    return [factor.name]


def polynomial(codings: Sequence[Coding], order: Order) -> list[Term]:
    """The model's terms: main effects, interactions, then squares.

    The order matters, because of two aliased terms only the earlier is fitted.
    """
    terms = [Term((factor,)) for factor in codings]
    if order != "linear":
        terms += [Term(pair) for pair in combinations(codings, 2) if can_interact(*pair)]
    if order == "quadratic":
        terms += [Term((factor, factor)) for factor in codings if isinstance(factor, Numeric)]
    return terms


def checked_width(terms: Sequence[Term], points: int) -> int:
    """The model's number of coefficients. Raise if the model is too large for these points."""
    width = sum(term.width for term in terms)
    if width > MAX_COLUMNS or points * width > MAX_CELLS:
        raise DataError(
            f"a model of {width:,} coefficients on {points:,} points is too large (the limits: "
            f"{MAX_COLUMNS:,} coefficients, {MAX_CELLS:,} cells); use fewer factors or points"
        )
    return width


class Columns:
    """The model matrix of some terms, in coded units, at any settings in natural units."""

    def __init__(self, terms: Sequence[Term]) -> None:
        *self.starts, self.width = accumulate((term.width for term in terms), initial=0)
        self.spans = {t: slice(i, i + t.width) for t, i in zip(terms, self.starts, strict=True)}
        self.labels = [label for term in terms for label in term.labels]
        self.factors = list({factor.name: factor for t in terms for factor in t.factors}.values())
        # Every column is the product of two rows: a row of ones, then the factors' coded values.
        ends = list(accumulate((len(_labels(factor)) for factor in self.factors), initial=1))
        self._rows = {f.name: range(*ends[i : i + 2]) for i, f in enumerate(self.factors)}
        rows = ([*(self._rows[f.name] for f in term.factors), [0], [0]][:2] for term in terms)
        self._left, self._right = np.transpose([pair for two in rows for pair in product(*two)])
        self._height = ends[-1]

    def of(self, terms: Sequence[Term]) -> list[int]:
        """The indices of these terms' columns."""
        return [i for term in terms for i in range(self.width)[self.spans[term]]]

    def at(self, settings: Settings) -> Array:
        """The matrix at these settings. Each setting is one value, or a value for each row."""
        size = max(
            (len(v) for v in settings.values() if isinstance(v, list | np.ndarray)), default=1
        )
        coded = np.ones((self._height, size))
        for factor in self.factors:
            rows = self._rows[factor.name]
            coded[rows.start : rows.stop] = factor.encode(settings[factor.name]).T
            if factor.when:
                coded[rows.start : rows.stop] *= is_active(factor, settings)
        matrix = coded[self._left]
        matrix *= coded[self._right]
        return matrix.T

    def blocks(self, settings: Settings) -> Iterator[tuple[slice, Array]]:
        """Yield the matrix a few rows at a time, because the whole of it may not fit in memory."""
        size = max(BLOCK_ROWS, 4 * self.width)
        for first in range(0, len(next(iter(settings.values()))), size):
            rows = slice(first, first + size)
            yield rows, self.at({name: values[rows] for name, values in settings.items()})
