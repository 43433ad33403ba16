"""Q-learning as the field writes it: once to simulate people, and once to score them."""

from math import exp, log

import numba
import numpy as np
import pandas as pd
from scipy.optimize import minimize

BOUNDS = [(0.001, 1), (0.01, 30)]
"""With bounds of 0, the first step often ends where α = β = 0, and the gradient vanishes there."""


def people(count: int, trials: int, seed: int = 0) -> pd.DataFrame:
    """Choices between two arms, whose chances of 0.7 and 0.3 change places every 50 trials."""
    random = np.random.default_rng(seed)
    alpha, beta = random.uniform(0.05, 0.8, count), random.uniform(1, 10, count)
    values, subject, rows = np.zeros((count, 2)), np.arange(count), []
    for t in range(trials):
        action = (random.logistic(size=count) < beta * (values[:, 1] - values[:, 0])).astype(int)
        reward = 1.0 * (random.random(count) < np.where(action == t // 50 % 2, 0.7, 0.3))
        values[subject, action] += alpha * (reward - values[subject, action])
        rows.append(np.c_[subject, action, reward, alpha, beta])
    table = pd.DataFrame(np.vstack(rows), columns=["subject", "action", "reward", "alpha", "beta"])
    return table.astype({"subject": int, "action": int}).sort_values("subject", kind="stable")


@numba.njit
def cost(point: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> float:
    alpha, beta = point
    values, total = np.zeros(2), 0.0
    for t in range(len(actions)):
        action = actions[t]
        total += log(1 + exp(beta * (values[1 - action] - values[action])))
        values[action] += alpha * (rewards[t] - values[action])
    return total


def scipy_fits(table: pd.DataFrame, starts: int = 5) -> pd.DataFrame:
    """Each subject's best of several runs of L-BFGS-B from random points."""
    random, found = np.random.default_rng(0), []
    for _, rows in table.groupby("subject"):
        trials = rows["action"].to_numpy(), rows["reward"].to_numpy()
        points = random.uniform(*np.transpose(BOUNDS), (starts, 2))
        climbs = (minimize(cost, each, trials, "L-BFGS-B", bounds=BOUNDS) for each in points)
        best = min(climbs, key=lambda climb: climb.fun)
        found.append([*best.x, -best.fun])
    return pd.DataFrame(found, columns=["alpha", "beta", "log_likelihood"])
