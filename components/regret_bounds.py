"""Theoretical bounds on the regret in a bandit with Bernoulli arms."""

import numpy as np
from numpy.typing import ArrayLike

from components.arrays import arm_means


def auer_bound(means: ArrayLike, steps: ArrayLike) -> np.ndarray:
    """An upper bound on UCB1's expected regret after t steps.

        8 Σ ln(t) / Δ + (1 + π²/3) Σ Δ

    Auer et al., 2002, Theorem 1. An arm's gap Δ is the best mean minus that arm's mean. The sums
    are over the arms with Δ > 0.
    """
    arms = arm_means(means, probabilities=True)
    gaps = arms.max() - arms[arms < arms.max()]
    return 8 * np.log(steps) * np.sum(1 / gaps) + (1 + np.pi**2 / 3) * np.sum(gaps)


def lai_robbins_constant(means: ArrayLike) -> float:
    """The constant c in the asymptotic lower bound on regret, c ln t.

        c = Σ Δ / KL(μ, μ*)

    Lai and Robbins, 1985. The sum is over the arms whose gap Δ = μ* - μ is positive. As t grows, no
    consistent agent, which is one that does well on every bandit, has less regret than c ln t.
    """
    from scipy.special import rel_entr

    arms = arm_means(means, probabilities=True)
    best, worse = arms.max(), arms[arms < arms.max()]
    return float(np.sum((best - worse) / (rel_entr(worse, best) + rel_entr(1 - worse, 1 - best))))
