"""Checks of a fitted model: its outliers, its aliases, and its agreement with a published one."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtrit

from scenarios.analysis.coding import Array
from scenarios.analysis.model import ALPHA, Model
from scenarios.analysis.terms import Term


def outliers(model: Model, settings: pd.DataFrame) -> pd.DataFrame:
    """Runs whose externally studentised residual fails Bonferroni's test, the farthest first.

    The columns are `observed`, `predicted` and `studentized`, then their `settings`.
    """
    data, df = model.data, model.residual_df
    t = model.residuals / np.sqrt(model.residual_ms * model.free)[data.point]
    t *= np.sqrt(max(df - 1, 0) / np.maximum(df - t**2, 1e-12))  # the run's own part taken out
    far = np.flatnonzero(np.abs(t) > -stdtrit(df - 1, ALPHA / 2 / len(t)))
    far = far[np.argsort(-np.abs(t[far]))]
    table = settings.iloc[data.rows[far]]
    found = {
        "observed": data.values[far],
        "predicted": model.fitted[data.point[far]],
        "studentized": t[far],
    }
    return pd.concat([pd.DataFrame(found, index=table.index), table], axis=1)


def hidden_interactions(model: Model, term: Term) -> list[str]:
    """The interactions that would bias a term of a main-effects model, the most strongly first.

    Their weights are the term's rows of the alias matrix, (X'X)^-1 X'Z (Box and Draper, 2007).
    """
    x, span = model.matrix, model.spans
    influences = (x @ model.unscaled[:, span[term]]).T * model.data.count
    bias = np.sum([np.abs((x.T * influence) @ x) for influence in influences], axis=0)
    weights = {
        Term(a.factors + b.factors).name: round(bias[span[a], span[b]].max(), 6)
        for a, b in combinations(model.terms, 2)
        # An interaction of its own shows that the factor matters.
        if term not in (a, b)
    }
    return sorted((name for name in weights if weights[name]), key=lambda name: -weights[name])


@dataclass(frozen=True)
class Agreement:
    """Published coefficients in our model's order, and the test that both fit one surface."""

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
    gap = model.matrix @ (model.coefficients - theirs)
    chi_squared = float(model.data.count @ gap**2 / (model.residual_ms + residual_ms))
    return Agreement(theirs, chi_squared, len(ours), float(chdtrc(len(ours), chi_squared)))
