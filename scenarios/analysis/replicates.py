"""Summarises the runs of each design point by their count, mean and scatter, for least squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scenarios.analysis.coding import Array, Coding, Numeric, Settings

# A composite design has five levels of a factor, which is the most of any classical design.
DESIGNED_LEVELS = 5


@dataclass(frozen=True)
class Replicates:
    """One response, by design point. Points in different blocks are different points."""

    settings: pd.DataFrame
    count: Array
    mean: Array
    scatter: Array  # the sum of squares about the point's mean
    # For each usable run: its row in the table, its point and its value.
    rows: NDArray[np.intp]
    point: NDArray[np.intp]
    values: Array
    # If the replicates are identical at every point, only the first of each is kept. This is the
    # number of runs that were dropped.
    copies: int = 0

    @cached_property
    def arrays(self) -> Settings:
        """The columns of `settings`."""
        return {name: column.to_numpy() for name, column in self.settings.items()}

    @cached_property
    def size(self) -> int:
        """The number of observations."""
        return round(self.count.sum())

    def evened(self, count: float) -> "Replicates":
        """The data with `count` runs at every point, and each mean's value and error unchanged."""
        pooled = self.scatter.sum() / (self.size - len(self.mean))
        variance = np.where(self.count > 1, self.scatter / np.maximum(self.count - 1, 1), pooled)
        scatter = (count - 1) * count * variance / self.count
        return replace(self, count=np.full(len(self.mean), float(count)), scatter=scatter)

    @cached_property
    def total_ss(self) -> float:
        centre = np.average(self.mean, weights=self.count)
        return float(self.scatter.sum() + self.count @ (self.mean - centre) ** 2)

    @cached_property
    def rounding(self) -> float:
        """The variance that rounding error alone could cause. Less than this means nothing."""
        error = 8 * np.finfo(float).eps * np.abs(self.mean).max()
        return max(float(error**2 * len(self.values)), 1e-200)


def design_points(settings: pd.DataFrame) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """The distinct settings, and each run's row among them: -1 if a setting is missing."""
    point, size = np.zeros(len(settings), np.intp), 1
    for _, column in settings.items():
        # Renumber the points before the product of the columns' sizes overflows.
        if size * (len(settings) + 1) >= 2**63:
            point, seen = pd.factorize(point)
            size = len(seen)
        codes, values = pd.factorize(column)
        if len(values) == len(settings) and not settings.isna().any(axis=None):
            return settings, codes  # one column tells every run from the others
        point *= len(values) + 1
        point += codes + 1
        size *= len(values) + 1
    whole = settings.notna().all(axis=1).to_numpy()
    point[whole], point[~whole] = pd.factorize(point[whole])[0], -1
    example = np.empty(point.max() + 2, dtype=np.intp)  # the last slot takes the -1s
    example[point] = np.arange(len(point))
    return settings.iloc[example[:-1]].reset_index(drop=True), point


def layout_of(data: Replicates, codings: Sequence[Coding]) -> Literal["grid", "design", "random"]:
    """How the settings were chosen.

    A grid has every combination of the levels of the factors that exist together. Other designs
    have a few levels of each factor, and a random sweep has many.
    """
    parents = sorted({name for factor in codings for name, _ in factor.when})
    groups = [group for _, group in data.settings.groupby(parents)] if parents else [data.settings]
    if all(len(g) == prod(column.nunique() for _, column in g.items()) for g in groups):
        return "grid"
    levels = (data.settings[f.name].nunique() for f in codings if isinstance(f, Numeric))
    return "random" if max(levels, default=0) > DESIGNED_LEVELS else "design"


def collapse(points: pd.DataFrame, point: NDArray[np.intp], response: Array) -> Replicates:
    rows = np.flatnonzero(np.isfinite(response) & (point >= 0))
    values, point = response[rows], point[rows]
    count = np.bincount(point, minlength=len(points))
    seen = count > 0
    point, count = (np.cumsum(seen) - 1)[point], count[seen]
    mean = np.bincount(point, values) / count
    mean += np.bincount(point, values - mean[point]) / count  # recover what summing rounded off
    scatter = np.bincount(point, (values - mean[point]) ** 2).astype(float)
    points = points if seen.all() else points[seen]
    data = Replicates(points, count.astype(float), mean, scatter, rows, point, values)
    if len(values) == len(mean) or scatter.sum() > data.rounding:
        return data
    first = np.sort(np.unique(point, return_index=True)[1])
    once = rows[first], point[first], mean[point[first]], len(values) - len(mean)
    return Replicates(data.settings, np.ones(len(mean)), mean, np.zeros(len(mean)), *once)
