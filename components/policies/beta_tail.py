"""Exact draws from the upper tail of a beta distribution, for when only a high draw matters.

With b ≥ 1, the log density beyond an edge lies under a straight line: an exponential roof of known
mass. To propose from the roof with that probability, and accept in the ratio of density to roof,
gives each x beyond the edge exactly its beta density (Devroye, 1986, chapter 7). Otherwise the
draw is below the edge, and is never made.
"""

from math import exp, lgamma, log, pi, sqrt

from streams import Random, Table

EDGE, SLOPE, MASS = range(3)
"""The cells of a `roof`."""
DEVIATIONS = 1.5
"""Nearer the mean than this many standard deviations, a plain draw is quicker."""
MARGIN = 0.1
"""The edge lies this share of the way back from the floor to the mean, so that it can be reused."""


def fit_roof(roof: Table, a: float, b: float, floor: float) -> bool:
    """Covers Beta(a, b) from just below `floor`. False if a plain draw is needed, or as quick."""
    n = a + b
    excess = (1 - MARGIN) * (floor * n - a)
    if excess * abs(excess) * n < DEVIATIONS**2 * a * b or b < 1 or floor >= 1:
        return False
    edge = (a + excess) / n
    slope = (b - 1) / (1 - edge) - max(a - 1, 0) / edge
    # Stirling's formula for B(a, b) is too low, so this is a little above the density.
    height = sqrt(a * b / (2 * pi * n)) / (edge * (1 - edge))
    height *= exp(a * log(1 + excess / a) + b * log(1 - excess / b))
    if not height < slope:
        return False
    roof[EDGE], roof[SLOPE], roof[MASS] = edge, slope, height / slope
    return True


def propose(roof: Table, a: float, b: float, floor: float, random: Random) -> float:
    """Call with probability `roof[MASS]`. Gives the draw, or -1 if it is below the `floor`."""
    fall = -log(1 - random.uniform())
    x = roof[EDGE] + fall / roof[SLOPE]
    if not floor <= x < 1:
        return -1.0
    log_density = (a - 1) * log(x) + (b - 1) * log(1 - x) + lgamma(a + b) - lgamma(a) - lgamma(b)
    return x if random.uniform() * roof[MASS] * roof[SLOPE] < exp(log_density + fall) else -1.0
