"""Tests of lack of fit that need no replicates: they ask whether a richer model does better."""

from itertools import product

import numpy as np
from scipy.special import fdtrc

from scenarios.analysis.coding import Array, Numeric
from scenarios.analysis.conditions import is_active
from scenarios.analysis.model import Model

# Pure error with fewer degrees of freedom gives a weak test of lack of fit.
ENOUGH_REPLICATES = 10


def misfit_p(model: Model) -> float:
    """The p-value of lack of fit, or NaN if the runs leave no room for a test.

    Where replicates are few, it is the least of three tests, with Bonferroni's correction.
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
    return _added_p(model, np.column_stack([z**2, z**3]))


def quartic_p(model: Model) -> float:
    """Add the terms of degree 3 and 4 in the two strongest factors, to find peaks and ridges."""
    strongest = sorted(model.terms, key=lambda term: -model.ss[term])
    numeric = dict.fromkeys(f for t in strongest for f in t.factors if isinstance(f, Numeric))
    settings = model.data.arrays
    coded = [f.encode(settings[f.name]) * is_active(f, settings) for f in list(numeric)[:2]]
    if not coded:
        return np.nan
    powers = [np.vander((x - x.mean()) / x.std(), 5, increasing=True).T for x in coded]
    degrees = [each for each in product(range(5), repeat=len(coded)) if 3 <= sum(each) <= 4]
    added = [np.prod([x[n] for x, n in zip(powers, each, strict=True)], 0) for each in degrees]
    return _added_p(model, np.column_stack(added))


def _added_p(model: Model, added: Array) -> float:
    """The F test of more columns, which have a row for each design point."""
    data, weight = model.data, np.sqrt(model.data.count)
    if not model.residual_ms > data.rounding:
        return np.nan
    # Only the part of them that the model's own columns lack can explain anything more.
    blocks = model.columns.blocks(data.arrays)
    shared = model.unscaled @ sum((x.T * data.count[rows]) @ added[rows] for rows, x in blocks)
    for rows, x in model.columns.blocks(data.arrays):
        added[rows] -= x @ shared
    directions, lengths, _ = np.linalg.svd(added * weight[:, None], full_matrices=False)
    new = directions[:, lengths > 1e-6 * np.sqrt(data.size)]
    width, df = new.shape[1], model.residual_df - new.shape[1]
    if not width or df < 1:
        return np.nan
    ss = float(np.square(new.T @ (weight * (data.mean - model.fitted))).sum())
    return float(fdtrc(width, df, ss / width / model.mean_square(model.residual_ss - ss, df)))
