"""The paper's agent as a researcher would first write it: one run, lists, NumPy's generator."""

import math

import numpy as np


def simulate(steps: int, seed: int = 0) -> float:
    """The return of one run at the centre of the design."""
    random = np.random.default_rng(seed)
    epsilon, beta_0, alpha, gamma, lambda_ = 0.5, 0.5, 0.51, 0.49, 0.49
    predictions, values, predictor_trace, learner_trace = ([0.0] * 3 for _ in range(4))
    tau = xi = mean = squares = total = 0.0

    def choose() -> int:
        floor = -math.inf if random.random() < epsilon else max(values)
        return random.choice([action for action in range(3) if values[action] >= floor])

    def learn(table: list[float], trace: list[float], error: float, decay: float) -> None:
        trace[action] = 1.0
        for each in range(3):
            table[each] += alpha * error * trace[each]
            trace[each] *= decay

    action = choose()
    for n in range(1, steps + 1):
        reward = (2 * random.random() - 1, math.sin(0.001 * n), 0.0)[action]
        upcoming = choose()
        delta = reward + gamma * predictions[upcoming] - predictions[action]
        learn(predictions, predictor_trace, delta, gamma * lambda_)
        tau += beta_0 * (1 - tau)
        xi += beta_0 / tau * (delta - xi)
        deviation = delta - mean
        mean += deviation / n
        squares += deviation * (delta - mean)
        curiosity = abs(xi / (squares / max(n - 1, 1) + 1e-4))
        best = max(values)
        decay = gamma * lambda_ * (values[upcoming] == best)
        learn(values, learner_trace, curiosity + gamma * best - values[action], decay)
        total, action = total + reward, upcoming
    return total
