"""Ranks the settings that were tried by their own runs, without the model's predictions."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scenarios.analysis.coding import Array, Numeric, Settings
from scenarios.analysis.model import Model
from scenarios.analysis.region import Region
from scenarios.analysis.replicates import design_points

# The noise near the optimum is estimated from this many of the best settings.
LEADERS = 10
FOLDS = 10
NEIGHBOURS = 4
# With fewer settings than this, a setting's neighbours are too far away to predict its result.
DENSE = 50


class Observed:
    """The distinct settings that were tried, with a `count` of runs, their `mean`, and `failures`.

    Block effects are subtracted from the values, which are multiplied by `sign` so more is better.
    """

    def __init__(self, model: Model, region: Region, failed: pd.DataFrame, sign: int) -> None:
        data, self.region = model.data, region
        names = [factor.name for factor in region.codings]
        both = pd.concat([data.settings[names], failed[names]]) if len(failed) else data.settings
        self.settings, point = design_points(both[names])
        lost, size = point[len(data.mean) :], len(self.settings)
        self.failures = np.bincount(lost[lost >= 0], minlength=size)
        self._point = point[data.point]
        self._values = sign * (data.values - model.block_effects[data.point])
        self.count = np.bincount(self._point, minlength=size)
        self.mean = np.bincount(self._point, self._values, size) / np.maximum(self.count, 1)
        self.is_dense, self._is_noiseless = size >= DENSE, bool(data.copies)
        # To measure the distance between settings, weight each factor by its share of the effects,
        # plus a little so that no factor is ignored.
        ss: Counter[str] = Counter()
        for term in model.terms:
            ss.update(dict.fromkeys({factor.name for factor in term.factors}, model.ss[term]))
        self._weight = {name: 0.01 + ss[name] / (ss.total() or 1) for name in names}

    def at(self, point: int) -> Settings:
        (settings,) = self.settings.iloc[[point]].to_dict("records")
        whole = [f.name for f in self.region.codings if isinstance(f, Numeric) and f.integer]
        return settings | {name: round(settings[name]) for name in whole}

    def nearest(
        self, settings: Settings, size: int, among: NDArray[np.bool_] | bool = True
    ) -> NDArray[np.intp]:
        """The `size` settings that are closest to these, and any that tie with the last."""
        distance = np.zeros(len(self.count))
        sampled = {factor.name: factor for factor in self.region.sampled}
        for name, column in self.settings.items():
            if factor := sampled.get(name):
                gap = factor.encode(column) - factor.encode(settings[name])
            else:
                gap = 2 * (column != settings[name]).to_numpy(float)
            distance += self._weight[name] * gap**2
        distance, last = np.where(among, distance, np.inf), min(size, len(distance)) - 1
        return np.flatnonzero(among & (distance <= np.partition(distance, last)[last] * (1 + 1e-9)))

    def cell(self, settings: Settings) -> NDArray[np.intp]:
        """The corners of the grid's cell that holds these settings; none if any was not run."""
        is_corner, corners = self.count > 0, 1
        for factor in self.region.sampled:
            column, at = self.settings[factor.name], settings[factor.name]
            sides = {column[column <= at].max(), column[column >= at].min()}
            is_corner, corners = is_corner & column.isin(sides).to_numpy(), corners * len(sides)
        for name in self.settings.keys().difference([f.name for f in self.region.sampled]):
            is_corner = is_corner & (self.settings[name] == settings[name]).to_numpy()
        return np.flatnonzero(is_corner & (is_corner.sum() == corners))

    def pooled(self, points: NDArray[np.intp]) -> tuple[float, float]:
        """The mean of all the runs of these settings, and its standard error."""
        values = self._values[np.isin(self._point, points)]
        return float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values)))

    def best(self) -> list[int]:
        """The indices of the best settings, in order. A setting with few runs must lead by more."""
        leaders = self._ranked(self.mean, self.count, self._noise())
        if self.is_dense and self.count[leaders].max() == 1 and not self._is_noiseless:
            # One run can be lucky, so give its neighbours' median the same weight as its own
            # result.
            around = [np.median(self._around(point)) for point in leaders]
            leaders = leaders[np.argsort(-self.mean[leaders] - around, kind="stable")]
        return leaders.tolist()

    def expected(self, best: int) -> tuple[float, float]:
        """The expected mean of new runs at the best setting, and its standard error.

        The highest of many noisy means overestimates the truth, so the estimate is cross-validated.
        The replicates are split into folds. For each fold, the best setting is chosen without that
        fold, and is then scored on it.

        A setting with one run has no folds. Its error is its typical difference from its
        neighbours. In a dense sweep, its mean is also averaged with the neighbours' median.
        """
        folds, size = min(self.count[best], FOLDS), len(self.count)
        if self._is_noiseless:
            return float(self.mean[best]), 0.0
        if folds == 1:
            own, around = self.mean[best], self._around(best)
            mean = (own + np.median(around)) / 2 if self.is_dense else own
            return float(mean), float(np.median(np.abs(around - own))) if len(around) else np.nan
        fold = pd.Series(self._point).groupby(self._point).cumcount().to_numpy() % folds
        noise, scores = self._noise(), []
        for held in (fold == k for k in range(folds)):
            count = np.bincount(self._point[held], minlength=size)
            total = np.bincount(self._point[held], self._values[held], size)
            rest = np.where(count > 0, self.count - count, 0)
            chosen = self._ranked((self.mean * self.count - total) / rest.clip(1), rest, noise)[0]
            scores.append(total[chosen] / count[chosen])
        error = max(np.std(scores, ddof=1) / np.sqrt(folds), noise / np.sqrt(self.count[best]))
        return float(np.mean(scores)), float(error)

    def _ranked(self, mean: Array, count: NDArray[np.intp], noise: float) -> NDArray[np.intp]:
        """The best settings by mean minus standard error. Settings that often fail come last."""
        ran = np.flatnonzero(count)
        is_fragile = self.failures[ran] > self.count[ran] / 4
        order = np.lexsort((noise / np.sqrt(count[ran]) - mean[ran], is_fragile))
        return ran[order[: min(LEADERS, (~is_fragile).sum() or LEADERS)]]

    def _noise(self) -> float:
        """The standard deviation of a run, among the leading settings that have replicates."""
        top = self._ranked(self.mean, self.count * (self.count > 1), 0)
        scatter = np.bincount(self._point, (self._values - self.mean[self._point]) ** 2)
        return float(np.sqrt(scatter[top].sum() / max((self.count[top] - 1).sum(), 1)))

    def _around(self, point: int) -> Array:
        """The means of a setting's neighbours."""
        near = self.nearest(self.at(point), NEIGHBOURS + 1, among=self.count > 0)
        return self.mean[near[near != point]]
