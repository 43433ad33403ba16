"""Finds the terms that a design cannot estimate, because they are aliased with other terms."""

from collections.abc import Collection

import numpy as np

from scenarios.analysis.coding import Array
from scenarios.analysis.terms import INTERCEPT, Columns, Term

# A column is aliased if a mix of the earlier columns matches it to within this share of its length.
ALIASED = 1e-9


def aliases(columns: Columns, r: Array, constant: Collection[str]) -> dict[Term, tuple[Term, ...]]:
    """The terms that cannot be estimated, each with the terms that it is confounded with.

    `r` is R from the QR decomposition of the model matrix. Its columns have the same lengths and
    angles as the matrix's, in far fewer rows. `constant` names the factors that never vary.
    """
    span = columns.spans
    r = r / np.maximum(np.linalg.norm(r, axis=0), np.finfo(float).tiny)
    if not constant and (np.abs(np.diag(r)) > ALIASED).sum() == r.shape[1]:
        return {}
    for term in span:
        if any(factor.name in constant for factor in term.factors):
            r[:, span[term]] = 0  # or its interactions would pass for aliases of other factors
    basis, rank = np.empty(r.shape[::-1]), 0
    kept: list[Term] = []
    lost: list[Term] = []
    for term in span:
        new = r[:, span[term]]
        for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal
            new = new - basis[:rank].T @ (basis[:rank] @ new)
        directions, lengths, _ = np.linalg.svd(new, full_matrices=False)
        if term.width and (lengths > ALIASED).sum() == term.width:
            basis[rank : rank + term.width] = directions.T
            rank += term.width
            kept.append(term)
        else:
            lost.append(term)
    if not lost:
        return {}
    weights = np.abs(np.linalg.lstsq(r[:, columns.of(kept)], r)[0])
    weights = np.add.reduceat(weights, Columns(kept).starts)
    confounded = {
        term: tuple(kept[k] for k in np.flatnonzero(weights[:, span[term]].sum(axis=1) > 1e-6))
        for term in lost
    }
    return _without_tangles(confounded)


def _without_tangles(confounded: dict[Term, tuple[Term, ...]]) -> dict[Term, tuple[Term, ...]]:
    """Also leave out second-order terms that are partly aliased, as in a Plackett-Burman design.

    Of two exact aliases, one can be fitted to stand for both. When each term is partly aliased with
    several others, any choice of terms to keep would be arbitrary.
    """
    tangled: dict[Term, tuple[Term, ...]] = {}
    for term, partners in confounded.items():
        if len(set(partners) - {INTERCEPT}) > 1 and term.width == 1:
            tangled |= {p: (term,) for p in partners if len(p.factors) == 2}
    return confounded | tangled
