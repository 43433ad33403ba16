"""Means over runs, and their 95% confidence intervals.

Student's interval suits runs that scatter evenly about their mean. If they are skewed, it is too
short on one side, and may pass the end of the measure's range. The bootstrap mends both faults, but
needs ten runs or more. docs/comparisons.md has the measured coverage.

SciPy takes a second to import, so it is imported by the functions that use it.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import hypot, inf
from typing import Any

import numpy as np

from scenarios.report.wording import with_error

RESAMPLES = 1999
BOOTSTRAPPED = range(10, 101)
"""Fewer runs are too few to resample. With more, a mean is close to normal."""

Interval = tuple[Any, Any]


def limits_of(values: np.ndarray) -> Interval:
    """A measure's range, as its values show it. It is a share, has one sign, or is unbounded."""
    least, most = values.min(initial=0), values.max(initial=0)
    if least == 0:
        return 0.0, 1.0 if most <= 1 else inf
    return -inf, 0.0 if most == 0 else inf


def interquartile_mean(values: np.ndarray, axis: int = 0) -> Any:
    """The mean of the middle half of the values (Agarwal et al., 2021)."""
    from scipy.stats import trim_mean

    return trim_mean(values, 0.25, axis=axis)


def probability_of_improvement(scores: np.ndarray, others: np.ndarray) -> float:
    """The chance that a run of the first kind scores above one of the other. Ties count half.

    With a column for each domain, it is the mean over the domains, as in rliable.
    """
    from scipy.stats import mannwhitneyu

    wins = mannwhitneyu(scores, others, method="asymptotic").statistic
    return float(np.mean(wins) / len(scores) / len(others))


def bootstrap(
    samples: Sequence[np.ndarray], statistic: Callable[..., Any], method: str = "percentile"
) -> Interval:
    """SciPy's interval, with each sample resampled on its own.

    Resamples of a few runs vary less than new runs would, so the level is raised by Hesterberg's
    (2015) rule. For 30 runs it is 96.2%.
    """
    from scipy import stats

    runs, df = sum(map(len, samples)), sum(len(sample) - 1 for sample in samples)
    level = 1 - 2 * stats.norm.sf(stats.t.ppf(0.975, df) * np.sqrt(runs / df))
    options = {"n_resamples": RESAMPLES, "batch": 500, "method": method, "rng": 0}
    with warnings.catch_warnings(action="ignore"):  # of runs that all agree
        found = stats.bootstrap(samples, statistic, confidence_level=level, **options)
    return found.confidence_interval.low, found.confidence_interval.high


@dataclass(frozen=True)
class Estimate:
    """A mean over runs, with its standard error and a 95% interval from ``low`` to ``high``.

    For a curve or a map, these are arrays. A value is NaN if there are too few runs to know it.
    """

    mean: Any
    std_error: Any
    runs: int
    values: np.ndarray = field(repr=False, compare=False)
    limits: Interval = field(repr=False, compare=False)

    @classmethod
    def of(cls, values: np.ndarray, limits: Interval = (-inf, inf)) -> "Estimate":
        """``values`` has a row for each run, and ``limits`` is the measure's range."""
        runs, unknown = len(values), np.full(values.shape[1:], np.nan)[()]
        error = values.std(axis=0, ddof=1) / np.sqrt(runs) if runs > 1 else unknown
        return cls(values.mean(axis=0) if runs else unknown, error, runs, values, limits)

    @property
    def margin(self) -> Any:
        """Half the width of Student's interval."""
        from scipy.special import stdtrit

        return stdtrit(self.runs - 1, 0.975) * self.std_error

    @property
    def low(self) -> Any:
        return self._interval[0]

    @property
    def high(self) -> Any:
        return self._interval[1]

    @cached_property
    def _interval(self) -> Interval:
        student = self.mean - self.margin, self.mean + self.margin
        if not self._skewed_interval:
            return self._within_range(*student)
        low, high = self._skewed_interval
        if self._is_binary:
            return low, high
        return self._within_range(min(low, student[0]), max(high, student[1]))

    @property
    def _is_binary(self) -> bool:
        return self.limits == (0, 1) and bool(np.isin(self.values, (0, 1)).all())

    @cached_property
    def _skewed_interval(self) -> Interval | None:
        """Wilson's interval for a share of successes, or else the BCa bootstrap's if it applies."""
        if self.values.ndim > 1 or self.runs < 2:
            return None
        if self._is_binary:
            from scipy.stats import binomtest

            found = binomtest(int(self.values.sum()), self.runs).proportion_ci(method="wilson")
            return found.low, found.high
        if self.runs not in BOOTSTRAPPED:
            return None
        low, high = bootstrap([self.values], np.mean, "BCa")
        return (low, high) if low < high else None

    def _within_range(self, low: Any, high: Any) -> Interval:
        """Enough runs show the range themselves: the true mean lies between their extremes."""
        least, most = self.limits
        if self.runs >= BOOTSTRAPPED.start:
            least, most = self.values.min(axis=0), self.values.max(axis=0)
        # Rounding may put the mean of equal values just outside them.
        least, most = np.minimum(least, self.mean), np.maximum(most, self.mean)
        return np.maximum(low, least), np.minimum(high, most)

    @cached_property
    def iqm(self) -> tuple[float, float, float]:
        """The interquartile mean of a number, then the ends of its 95% interval."""
        from scipy.stats.mstats import trimmed_mean_ci

        centre = float(interquartile_mean(self.values)) if self.runs else np.nan
        if self.runs < 2:
            return centre, np.nan, np.nan
        if self.runs in BOOTSTRAPPED:
            return centre, *bootstrap([self.values], interquartile_mean)
        return centre, *self._within_range(*trimmed_mean_ci(self.values, (0.25, 0.25)))

    def minus(self, other: "Estimate") -> tuple[float, float, float]:
        """The difference from the mean of other, independent runs, then its interval's ends.

        Skewed intervals are joined by Zou and Donner's (2008) rule. Otherwise it is Welch's.
        """
        difference = self.mean - other.mean
        if min(self.runs, other.runs) < 2:
            return difference, np.nan, np.nan
        if self._skewed_interval or other._skewed_interval:
            (low, high), (under, over) = (e._skewed_interval or e._interval for e in (self, other))
            down = hypot(self.mean - low, over - other.mean)
            up = hypot(high - self.mean, other.mean - under)
            return difference, difference - down, difference + up
        from scipy.stats import ttest_ind

        with warnings.catch_warnings(action="ignore"):  # of runs that all agree
            ends = ttest_ind(self.values, other.values, equal_var=False).confidence_interval()
        (least, most), (other_least, other_most) = self.limits, other.limits
        low, high = np.fmin(ends.low, difference), np.fmax(ends.high, difference)
        return difference, max(low, least - other_most), min(high, most - other_least)

    def differs(self, other: "Estimate", level: float = 0.05) -> bool:
        """Welch's test of one pair, chosen before the runs. For several, use `Results.pairs`."""
        from scipy.stats import ttest_ind_from_stats

        one, two = ((e.mean, e.std_error * np.sqrt(e.runs), e.runs) for e in (self, other))
        return bool(ttest_ind_from_stats(*one, *two, equal_var=False).pvalue < level)

    def __str__(self) -> str:
        return with_error(self.mean, self.std_error)
