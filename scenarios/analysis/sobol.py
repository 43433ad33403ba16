"""Variance-based sensitivity indices of a noisy response (Saltelli and others, 2010)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from scenarios.analysis import DataError
from scenarios.analysis.coding import Array


def sobol_indices(
    runs: pd.DataFrame, factors: Sequence[str], responses: Sequence[str], points: ArrayLike
) -> pd.DataFrame:
    """The share of each response's variance that each factor explains, with 95% intervals.

    `points` gives each run's row in the design. The design stacks k + 2 matrices of n rows each: A,
    B, and then for each factor a copy of A in which that factor's column comes from B. Row i of all
    the matrices together is sample i. A sample is `lost` if every replicate of one of its points
    failed, and `samples` counts the others. The runs must have independent seeds.

    The columns are `response`, `index` (`first_order`, `total` or `noise`), `factor`, `share`,
    `low`, `high`, `samples` and `lost`. Noise is the variance between replicates of one point, and
    is subtracted from the total indices. With one replicate, the noise is unknown (NaN), and every
    total index includes it.
    """
    rows = np.asarray(points)
    matrices, size = len(factors) + 2, int(rows.max()) + 1
    if size % matrices:
        raise DataError(f"{size} design points are not {matrices} matrices of equal size")
    tables = []
    for response in responses:
        values = runs[response].to_numpy(dtype=float)
        by_point = pd.Series(np.where(np.isfinite(values), values, np.nan)).groupby(rows)
        moments = by_point.agg(["mean", "var", "count"]).reindex(range(size))
        moments = moments.to_numpy(dtype=float).T.reshape(3, matrices, -1)
        whole = (moments[2] > 0).all(axis=0)
        table = pd.DataFrame(
            {
                "response": response,
                "index": ["first_order"] * len(factors) + ["total"] * len(factors) + ["noise"],
                "factor": [*factors, *factors, ""],
            }
        )
        table[["share", "low", "high"]] = (
            _shares(*moments[:, :, whole]) if whole.sum() > 1 else np.nan
        )
        tables.append(table.assign(samples=whole.sum(), lost=(~whole).sum()))
    return pd.concat(tables, ignore_index=True)


def _shares(mean: Array, variance: Array, count: Array) -> Array:
    centred = mean - mean[:2].mean()
    a, b, mixed = centred[0], centred[1], centred[2:]
    if (count > 1).any():  # a point that has one run left takes the pooled variance
        variance = np.where(count > 1, variance, variance[count > 1].mean())
    noise = np.nan_to_num(variance)
    blur = noise / count  # what noise adds to the variance of a point's mean
    first_order = b * (mixed - a)
    total = ((a - mixed) ** 2 - blur[0] - blur[2:]) / 2  # Jansen's estimator
    parts = np.vstack([first_order, total, variance[:2].mean(axis=0)])
    whole = (centred**2 + noise - blur)[:2].mean(axis=0)
    # Each share is a ratio of two means over the samples, so the delta method gives its error.
    with np.errstate(invalid="ignore", divide="ignore"):
        share = parts.mean(axis=1) / whole.mean()
        spread = (parts - share[:, None] * whole).std(axis=1, ddof=1) / whole.mean()
    margin = ndtri(0.975) * spread / np.sqrt(len(a))
    return np.column_stack([share, share - margin, share + margin])
