"""Exact draws from the upper tail of a beta distribution, for when only a high draw matters.

With a, b ≥ 1 the log density is concave, so beyond an edge it lies under its tangent: an
exponential roof of known mass. To propose from the roof with that probability, and accept in the
ratio of density to roof, gives each x beyond the edge exactly its beta density (Devroye, 1986,
chapter 7). Otherwise the draw is below the edge, and is never made.
"""

from math import exp, lgamma, log

from streams import Random, Table

EDGE, SLOPE, MASS = range(3)
"""The cells of a `roof`."""
DEVIATIONS = 1.5
"""Nearer the mean than this many standard deviations, a plain draw is quicker."""
MARGIN = 0.05
"""The edge lies this share of the way back from the floor to the mean, so that it can be reused."""


def fit_roof(roof: Table, a: float, b: float, floor: float) -> bool:
    """Covers Beta(a, b) from just below `floor`. False if a plain draw is needed, or as quick."""
    n = a + b
    edge = floor - MARGIN * (floor - a / n)
    excess = edge * n - a
    if excess * abs(excess) * n < DEVIATIONS**2 * a * b or min(a, b) < 1 or edge >= 1:
        return False
    slope = (b - 1) / (1 - edge) - (a - 1) / edge
    height = exp((a - 1) * log(edge) + (b - 1) * log(1 - edge) + lgamma(n) - lgamma(a) - lgamma(b))
    if height >= slope:
        return False
    roof[EDGE], roof[SLOPE], roof[MASS] = edge, slope, height / slope
    return True


def propose(roof: Table, a: float, b: float, random: Random) -> float:
    """Call with probability `roof[MASS]`. Gives the draw, or -1 if it is below the edge."""
    edge, fall = roof[EDGE], -log(1 - random.uniform())
    x = edge + fall / roof[SLOPE]
    if x >= 1:
        return -1.0
    log_ratio = (a - 1) * log(x / edge) + (b - 1) * log((1 - x) / (1 - edge)) + fall
    return x if log(1 - random.uniform()) < log_ratio else -1.0
