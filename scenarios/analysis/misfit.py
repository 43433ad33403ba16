"""Tests of lack of fit that need no replicates: they ask whether a richer model does better."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from math import prod

import numpy as np
from scipy.special import fdtrc

from scenarios.analysis.coding import Array, Numeric
from scenarios.analysis.conditions import is_active
from scenarios.analysis.model import Model

# Pure error with fewer degrees of freedom gives a weak test of lack of fit.
ENOUGH_REPLICATES = 10


def misfit_p(model: Model) -> float:
    """The p-value of lack of fit, or NaN if the runs leave no room for a test.

    With few replicates, it is the smallest of three tests' p-values, with Bonferroni's correction.
    """
    *_, p = model.lack_of_fit
    if model.pure_error[1] >= ENOUGH_REPLICATES:
        return p
    known = [each for each in (p, reset_p(model), quartic_p(model)) if not np.isnan(each)]
    return min(min(known) * len(known), 1) if known else np.nan


def reset_p(model: Model) -> float:
    """Ramsey's (1969) RESET adds the predictions' square and cube, to find floors and plateaus."""
    predicted = model.fitted - model.block_effects
    if predicted.var() <= model.data.rounding:
        return np.nan
    z = (predicted - predicted.mean()) / predicted.std()
    return _added_p(model, lambda rows: np.array([z[rows] ** 2, z[rows] ** 2 * z[rows]]))


def quartic_p(model: Model) -> float:
    """Add the terms of degree 3 and 4 in the two strongest factors, to find peaks and ridges."""
    strongest = sorted(model.terms, key=lambda term: -model.ss[term])
    numeric = dict.fromkeys(f for t in strongest for f in t.factors if isinstance(f, Numeric))
    settings = model.data.arrays
    coded = [f.encode(settings[f.name]) * is_active(f, settings) for f in list(numeric)[:2]]
    standard = [(x - x.mean()) / x.std() for x in coded]
    terms = [
        *combinations_with_replacement(standard, 3),
        *combinations_with_replacement(standard, 4),
    ]
    if not terms:
        return np.nan
    return _added_p(model, lambda rows: np.array([prod(x[rows] for x in t) for t in terms]))


def _added_p(model: Model, added: Callable[[slice], Array]) -> float:
    """The p-value of an F test of whether some added terms improve the model.

    `added(rows)` returns those terms' values at some of the design points, with a row for each
    term.
    """
    data, residuals = model.data, model.data.mean - model.fitted
    if not model.residual_ms > data.rounding:
        return np.nan
    # The products of the added columns with the model's columns, themselves and the residuals.
    sums: list[Array | int] = [0, 0, 0]
    for rows, x in model.columns.blocks(data.arrays):
        z = added(rows)
        weighted = z * data.count[rows]
        sums = [s + weighted @ y for s, y in zip(sums, (x, z.T, residuals[rows]), strict=True)]
    shared, own, explained = map(np.asarray, sums)
    # An added column helps only through the part of it that the model's own columns cannot match.
    sizes, directions = np.linalg.eigh(own - shared @ model.unscaled @ shared.T)
    is_new = sizes > 1e-9 * own.max()
    width, df = is_new.sum(), model.residual_df - is_new.sum()
    if not width or df < 1:
        return np.nan
    ss = float(np.square(explained @ directions[:, is_new]) @ (1 / sizes[is_new]))
    return float(fdtrc(width, df, ss / width / model.mean_square(model.residual_ss - ss, df)))
