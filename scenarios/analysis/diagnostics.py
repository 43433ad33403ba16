"""Checks of a fitted model: its outliers, its aliases, and its agreement with a published one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtrit

from scenarios.analysis.coding import Array
from scenarios.analysis.fit import ALPHA
from scenarios.analysis.model import Model
from scenarios.analysis.terms import Term


def outliers(model: Model, settings: pd.DataFrame) -> pd.DataFrame:
    """Runs whose externally studentised residual fails Bonferroni's test, the farthest first.

    The columns are `observed`, `predicted` and `studentized`, then their `settings`.
    """
    data, df = model.data, model.residual_df
    # Internally studentised residuals are cheaper, so convert the limit to that form, and convert
    # only the residuals beyond it back to the external form.
    limit = stdtrit(df - 1, ALPHA / 2 / len(data.values)) ** 2
    free = np.where(model.leverage < 1 - 1e-8, 1 - model.leverage, np.inf)
    t = model.residuals / np.sqrt(model.residual_ms * free)[data.point]
    far = np.flatnonzero(np.abs(t) > np.sqrt(df * limit / (df - 1 + limit)))
    far = far[np.argsort(-np.abs(t[far]))]
    studentized = t[far] * np.sqrt(max(df - 1, 0) / np.maximum(df - t[far] ** 2, 1e-12))
    table = settings.iloc[data.rows[far]]
    found = {
        "observed": data.values[far],
        "predicted": model.fitted[data.point[far]],
        "studentized": studentized,
    }
    return pd.concat([pd.DataFrame(found, index=table.index), table], axis=1)


def hidden_interactions(model: Model, term: Term) -> list[str]:
    """The interactions that would bias a term of a main-effects model, the strongest first.

    The strengths are the term's rows of the alias matrix, (X'X)^-1 X'Z (Box and Draper, 2007).
    """
    unscaled, columns = model.unscaled[model.spans[term]], model.columns
    bias = np.zeros((term.width, columns.width, columns.width))
    for rows, x in columns.blocks(model.data.arrays):
        for each, influence in zip(bias, unscaled @ x.T * model.data.count[rows], strict=True):
            each += (x.T * influence) @ x
    starts, weights = columns.starts[len(model.given) :], np.abs(bias).sum(axis=0)
    weights = np.maximum.reduceat(np.maximum.reduceat(weights, starts), starts, axis=1).round(6)
    own = model.terms.index(term)
    weights[own] = weights[:, own] = 0  # an interaction of its own shows that the factor matters
    pairs = np.argwhere(np.triu(weights, 1))
    pairs = pairs[np.argsort(-weights[*pairs.T], kind="stable")]
    return [Term(model.terms[a].factors + model.terms[b].factors).name for a, b in pairs]


@dataclass(frozen=True)
class Agreement:
    """Published coefficients, in our model's order, and a χ² test of whether ours match them."""

    coefficients: Array
    chi_squared: float
    df: int
    p: float


def agreement(model: Model, published: Mapping[str, float], residual_ms: float) -> Agreement | None:
    """χ² = d'X'Xd / (MS + their MS), for two fits to one design; None if their terms differ."""
    by_factors = {frozenset(term.split(":")): value for term, value in published.items()}
    ours = [frozenset(label.split(":")) for label in model.labels]
    if set(ours) != set(by_factors) or not model.residual_df:
        return None
    theirs = np.array([by_factors[term] for term in ours])
    gap = model.r[:, :-1] @ (model.coefficients - theirs)
    chi_squared = float(gap @ gap / (model.residual_ms + residual_ms))
    return Agreement(theirs, chi_squared, len(ours), float(chdtrc(len(ours), chi_squared)))
