"""Infers a numeric setting's scale, such as linear or logarithmic, from its values."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scenarios.analysis.coding import Array, Categorical, Coding, Numeric
from scenarios.reading.names import COUNT, stem

# With more values than this, a quantity was drawn from a range and not from a list of levels.
FEW_LEVELS = 12


def as_laid_out(
    factor: Numeric, values: pd.Series, has_scale: bool, is_parent: bool, is_sweep: bool
) -> Coding:
    """The factor with the scale that its values suggest, unless the user gave it a scale.

    The parent of a conditional setting becomes categorical, even if its values are numbers.
    """
    levels = np.unique(values.dropna())
    if not len(levels):
        return factor
    is_own_range = (factor.low, factor.high) == (levels[0], levels[-1])
    if is_parent or (is_own_range and not has_scale and _is_zero_and_ratios(levels)):
        return Categorical(factor.name, tuple(v if v % 1 else int(v) for v in levels.tolist()))
    if not has_scale and is_own_range and _is_closing_on_one(levels):
        return replace(factor, log_gap=True)
    log = factor.log or (not has_scale and factor.low > 0 and _is_by_ratios(levels))
    # Whole values do not make an integer: a design's 80, 85 and 90 minutes allow 87.5 too.
    is_count = (
        is_sweep
        or _is_by_ratios(levels)
        or len(levels) > FEW_LEVELS
        or COUNT.fullmatch(stem(factor.name))
    )
    is_whole = not (levels % 1).any() and np.abs(levels).max() < 2**53
    return replace(factor, log=log, integer=bool(is_count and is_whole))


def _is_by_ratios(levels: Array) -> bool:
    """Whether distinct, sorted values call for a log scale, as 1, 2, 4 or 0.01, 0.05, 0.1, 0.5 do.

    The values must be spaced much more evenly on a log scale than on a linear one. An adaptive
    search, which closes in on its best trial, is even on no scale. So it is also enough that a
    tenth of the values lie below 1% of the largest.
    """
    if len(levels) < 3 or levels[0] <= 0 or levels[-1] < 4 * levels[0]:
        return False
    is_wide = levels[max(1, len(levels) // 10)] < levels[-1] / 100
    return bool(is_wide or _unevenness(np.log(levels)) < _unevenness(levels) / 2)


def _is_zero_and_ratios(levels: Array) -> bool:
    """Whether the values are like 0, 0.0001, 0.001 and 0.01, which suit no linear or log scale."""
    is_wide = 3 < len(levels) <= FEW_LEVELS and levels[-1] >= 50 * levels[1]
    return bool(is_wide and levels[0] == 0 and _is_by_ratios(levels[1:]))


def _is_closing_on_one(levels: Array) -> bool:
    """Whether the values are like 0.9, 0.99 and 0.999, whose distances to 1 suit a log scale."""
    gaps = 1 - levels[::-1]
    is_wide = levels[0] >= 0.5 and gaps[0] > 0 and gaps[-1] > 49 * gaps[0]
    return bool(is_wide and _is_by_ratios(gaps) and np.median(gaps) < gaps[-1] / 4)


def _unevenness(levels: Array) -> float:
    """How far the levels stray from equal steps, as a share of their range."""
    return np.abs((levels - levels[0]) / np.ptp(levels) - np.linspace(0, 1, len(levels))).max()
