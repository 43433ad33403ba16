"""What theory says of regret on a bandit with Bernoulli arms."""

import numpy as np
from numpy.typing import ArrayLike

from components.arrays import arm_means


def auer_bound(means: ArrayLike, steps: ArrayLike) -> np.ndarray:
    """8 Σ ln(t) / Δ + (1 + π²/3) Σ Δ, over the arms with a gap Δ > 0.

    UCB1's expected regret after t steps is at most this (Auer et al., 2002, Theorem 1).
    """
    arms = arm_means(means, probabilities=True)
    gaps = arms.max() - arms[arms < arms.max()]
    return 8 * np.log(steps) * np.sum(1 / gaps) + (1 + np.pi**2 / 3) * np.sum(gaps)


def lai_robbins_constant(means: ArrayLike) -> float:
    """Σ Δ / KL(μ, μ*), over the arms with a gap Δ > 0.

    In the limit, no consistent agent's regret is below this times ln t (Lai and Robbins, 1985).
    """
    from scipy.special import rel_entr

    arms = arm_means(means, probabilities=True)
    best, worse = arms.max(), arms[arms < arms.max()]
    return float(np.sum((best - worse) / (rel_entr(worse, best) + rel_entr(1 - worse, 1 - best))))
