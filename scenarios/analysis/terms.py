"""The terms of a polynomial model, and which of them a design can estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod

import numpy as np
import pandas as pd

from scenarios.analysis import DataError
from scenarios.analysis.coding import Array, Categorical, Coding, Numeric, Order

# A column that lies closer than this to those before it, as a share of its length, is aliased.
ALIASED = 1e-9
BLOCK_ROWS = 1_024
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class Term:
    """A product of factors: none for the intercept, the same one twice for a square."""

    factors: tuple[Coding, ...] = ()

    @property
    def is_square(self) -> bool:
        return len(self.factors) == 2 and self.factors[0] == self.factors[1]

    @property
    def name(self) -> str:
        return self._join([factor.name for factor in self.factors])

    @property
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
    """Main effects, then interactions, then squares: of two aliases, the earlier is fitted."""
    terms = [Term((factor,)) for factor in codings]
    if order != "linear":
        terms += [Term(pair) for pair in combinations(codings, 2)]
    if order == "quadratic":
        terms += [Term((factor, factor)) for factor in codings if isinstance(factor, Numeric)]
    return terms


def checked_width(terms: Sequence[Term], points: int) -> int:
    """The model's number of coefficients, if it is small enough to fit on so many points."""
    width = sum(term.width for term in terms)
    if width > MAX_COLUMNS or points * width > MAX_CELLS:
        raise DataError(
            f"a model of {width:,} coefficients on {points:,} points is too large (the limits: "
            f"{MAX_COLUMNS:,} coefficients, {MAX_CELLS:,} cells); use fewer factors or points"
        )
    return width


def model_matrix(terms: Sequence[Term], settings: pd.DataFrame) -> Array:
    """The terms' columns, in coded units, at settings in natural units."""
    matrix = np.ones((checked_width(terms, len(settings)), len(settings)))
    factors = {factor for term in terms for factor in term.factors}
    coded = {f: np.atleast_2d(f.encode(settings[f.name].to_numpy()).T) for f in factors}
    columns = (parts for term in terms for parts in product(*(coded[f] for f in term.factors)))
    for column, parts in zip(matrix, columns, strict=True):
        for part in parts:
            column *= part
    return matrix.T


def r_factor(matrix: Array) -> Array:
    """R of the QR decomposition. A tall matrix is taken in blocks of rows, which fit the cache."""
    size = max(BLOCK_ROWS, 4 * matrix.shape[1])
    if len(matrix) > size:
        blocks = (matrix[first : first + size] for first in range(0, len(matrix), size))
        return r_factor(np.vstack([r_factor(block) for block in blocks]))
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def spans(terms: Sequence[Term]) -> dict[Term, slice]:
    """Where each term's columns lie in the model matrix."""
    ends = np.cumsum([term.width for term in terms]).tolist()
    return {term: slice(end - term.width, end) for term, end in zip(terms, ends, strict=True)}


def aliases(terms: Sequence[Term], settings: pd.DataFrame) -> dict[Term, tuple[Term, ...]]:
    """The terms that cannot be estimated, each with the terms that it is confounded with."""
    # R has the same geometry as the model matrix, in far fewer rows.
    r = r_factor(model_matrix(terms, settings))
    r /= np.maximum(np.linalg.norm(r, axis=0), np.finfo(float).tiny)
    span = spans(terms)
    constant = set(settings.columns[settings.nunique() == 1])
    for term in terms:
        if any(factor.name in constant for factor in term.factors):
            r[:, span[term]] = 0  # or its interactions would pass for aliases of other factors
    basis = np.empty((len(r), 0))
    kept: list[Term] = []
    lost: list[Term] = []
    for term in terms:
        new = r[:, span[term]]
        for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal
            new = new - basis @ (basis.T @ new)
        directions, lengths, _ = np.linalg.svd(new, full_matrices=False)
        if term.width and (lengths > ALIASED).sum() == term.width:
            basis = np.hstack([basis, directions])
            kept.append(term)
        else:
            lost.append(term)
    if not lost:
        return {}
    weights = np.abs(np.linalg.lstsq(np.hstack([r[:, span[term]] for term in kept]), r)[0])
    rows = spans(kept)
    confounded = {
        term: tuple(k for k in kept if weights[rows[k], span[term]].sum() > 1e-6) for term in lost
    }
    return _without_tangles(confounded)


def _without_tangles(confounded: dict[Term, tuple[Term, ...]]) -> dict[Term, tuple[Term, ...]]:
    """Also give up second-order terms that are only partly aliased, as in a Plackett-Burman design.

    Of a pair of exact aliases one can stand for both. Of a tangle, any choice would be arbitrary.
    """
    tangled: dict[Term, tuple[Term, ...]] = {}
    for term, partners in confounded.items():
        if len(set(partners) - {INTERCEPT}) > 1 and term.width == 1:
            tangled |= {p: (term,) for p in partners if len(p.factors) == 2}
    return confounded | tangled
