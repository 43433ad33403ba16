"""The scale on which a numeric setting was laid out, as its values show it."""

import numpy as np

from scenarios.analysis.coding import Array

# With more values than this, a quantity was drawn from a range and not from a list of levels.
FEW_LEVELS = 12


def is_by_ratios(levels: Array) -> bool:
    """Whether distinct, sorted values call for a log scale, as 1, 2, 4 or 0.01, 0.05, 0.1, 0.5 do.

    They must be much more evenly spaced on that scale. A search that closes in on its best trial
    is even on no scale, so it is also enough that a tenth lie under a hundredth of the largest.
    """
    if len(levels) < 3 or levels[0] <= 0 or levels[-1] < 4 * levels[0]:
        return False
    is_wide = levels[max(1, len(levels) // 10)] < levels[-1] / 100
    return bool(is_wide or _unevenness(np.log(levels)) < _unevenness(levels) / 2)


def is_zero_and_ratios(levels: Array) -> bool:
    """True of 0, 0.0001, 0.001 and 0.01, which neither a linear nor a log scale can tell apart."""
    is_wide = 3 < len(levels) <= FEW_LEVELS and levels[-1] >= 50 * levels[1]
    return bool(is_wide and levels[0] == 0 and is_by_ratios(levels[1:]))


def _unevenness(levels: Array) -> float:
    """How far the levels stray from equal steps, as a share of their range."""
    return np.abs((levels - levels[0]) / np.ptp(levels) - np.linspace(0, 1, len(levels))).max()
