"""Bandit agents on Auer's ten arms, against river and a plain numba loop."""

import random
from collections.abc import Iterator
from functools import partial
from math import log, sqrt
from typing import Any

import numba
import numpy as np
from river import bandit, proba

from benchmarks.engine import nanoseconds
from benchmarks.measuring import Row, one_core, seconds
from components import (
    AUER_PROBLEMS,
    UCB1,
    BernoulliBandit,
    BetaThompson,
    GaussianBandit,
    GaussianThompson,
    SampleAverage,
)
from sinks import Regret

MEANS = AUER_PROBLEMS[12]
STEPS = 10_000
UNIT = "ns per step"


def ours(policy: Any, runs: int, domain: Any = None, steps: int = STEPS) -> float:
    stages = [domain or BernoulliBandit(MEANS), SampleAverage(), policy, Regret()]
    return nanoseconds(stages, runs, steps)


def rivers(make_policy: Any, pay: Any) -> float:
    def play() -> None:
        policy, arms = make_policy(), list(range(len(MEANS)))
        for _ in range(STEPS):
            arm = policy.pull(arms)
            policy.update(arm, pay(MEANS[arm]))

    return seconds(play) / STEPS * 1e9


@numba.njit
def plain_ucb1(means: np.ndarray, steps: int) -> float:
    values, tries, regret, best = np.zeros(len(means)), np.zeros(len(means)), 0.0, means.max()
    for t in range(steps):
        arm, highest = t, -np.inf
        for each in range(len(means) if t >= len(means) else 0):
            bound = values[each] + sqrt(2 * log(t) / tries[each])
            if bound > highest:
                arm, highest = each, bound
        tries[arm] += 1
        values[arm] += ((np.random.random() < means[arm]) - values[arm]) / tries[arm]
        regret += best - means[arm]
    return regret


def measure() -> Iterator[Row]:
    def coin(mean: float) -> bool:
        return random.random() < mean

    with one_core():
        ucb, what = ours(UCB1(), 2000), "UCB1, ten arms, 2,000 runs"
        river = rivers(lambda: bandit.UCB(delta=1), coin)
        plain = seconds(lambda: [plain_ucb1(np.array(MEANS), STEPS) for _ in range(100)])
        plain *= 1e9 / 100 / STEPS
        yield Row(what, ucb, river, UNIT, "river", speedup=500)
        yield Row(what, ucb, plain, UNIT, "plain numba", speedup=3)
        for runs in (33, 1):
            few = ours(UCB1(), runs, steps=10 * STEPS)
            yield Row(
                f"UCB1, ten arms, {runs} run{'s' * (runs > 1)}", few, plain, UNIT, "plain numba"
            )
        for arms in (100, 1000):
            means = np.linspace(0.1, 0.9, arms)
            plain = seconds(partial(plain_ucb1, means, STEPS)) / STEPS * 1e9
            wide = ours(UCB1(), 10, BernoulliBandit(means))
            yield Row(f"UCB1, {arms:,} arms", wide, plain, UNIT, "plain numba")

        river = rivers(lambda: bandit.ThompsonSampling(proba.Beta()), coin)
        # A step gets cheaper as the arms are told apart, and equal arms never are.
        for what, beta in {
            "10,000 steps": ours(BetaThompson(), 320),
            "100,000 steps": ours(BetaThompson(), 32, steps=10 * STEPS),
            "equal arms": ours(BetaThompson(), 32, BernoulliBandit([0.5] * len(MEANS))),
        }.items():
            yield Row(f"Thompson, Beta, {what}", beta, river, UNIT, "river", speedup=300)
        river = rivers(lambda: bandit.ThompsonSampling(proba.Gaussian(), burn_in=2), random.gauss)
        gaussian = ours(GaussianThompson(), 800, GaussianBandit(MEANS))
        yield Row("Thompson, Gaussian", gaussian, river, UNIT, "river", speedup=300)
