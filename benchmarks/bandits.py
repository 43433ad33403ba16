"""Bandit agents, against river and plain numba loops."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from river import bandit, proba

import components as c
from benchmarks import plain_bandits as plain
from benchmarks.measuring import Row, nanoseconds, one_core, seconds
from sinks import Regret

MEANS = c.AUER_PROBLEMS[12]
STEPS = 10_000
UNIT = "ns per step"
POLICIES = {
    "Greedy": (c.Greedy(), plain.epsilon_greedy, 0),
    "ε-greedy": (c.EpsilonGreedy(), plain.epsilon_greedy, 0.1),
    "Decaying ε": (c.DecayingEpsilonGreedy(), plain.decaying, 100),
    "Softmax": (c.Softmax(), plain.softmax, 0.1),
    "UCB1": (c.UCB1(), plain.ucb1, 2),
    "Thompson, Beta": (c.BetaThompson(), plain.beta_thompson, 1),
    "Thompson, Gaussian": (c.GaussianThompson(), plain.gaussian_thompson, 1),
}


def ours(policy: Any, runs: int, domain: Any = None, steps: int = STEPS) -> float:
    stages = domain or c.BernoulliBandit(MEANS), c.SampleAverage(), policy, Regret()
    return nanoseconds(*stages, runs=runs, steps=steps)


def beside_numba(what: str, agent: tuple[Any, ...], means: Any, runs: int, steps: int) -> Row:
    (policy, play, setting), repeats = agent, min(runs, 5)
    theirs = seconds(lambda: [play(means, steps, setting) for _ in range(repeats)], 3)
    mine = ours(policy, runs, c.BernoulliBandit(means), steps)
    return Row(what, mine, theirs / repeats / steps * 1e9, UNIT, "plain numba", at_most=2)


def rivers(make_policy: Any, pay: Any) -> float:
    def play() -> None:
        policy, arms = make_policy(), list(range(len(MEANS)))
        for _ in range(STEPS):
            arm = policy.pull(arms)
            policy.update(arm, pay(MEANS[arm]))

    return seconds(play) / STEPS * 1e9


def peers() -> Iterator[Row]:
    def coin(mean: float) -> bool:
        return random.random() < mean

    ucb, what = ours(c.UCB1(), 2000), "UCB1, ten arms, 2,000 runs"
    yield Row(what, ucb, rivers(lambda: bandit.UCB(delta=1), coin), UNIT, "river", speedup=500)
    loop = seconds(lambda: plain.ucb1(MEANS, 100 * STEPS, 2)) / 100 / STEPS * 1e9
    yield Row(what, ucb, loop, UNIT, "plain numba", speedup=3)

    river = rivers(lambda: bandit.ThompsonSampling(proba.Beta()), coin)
    yield Row("Thompson, Beta", ours(c.BetaThompson(), 320), river, UNIT, "river", speedup=2)
    river = rivers(lambda: bandit.ThompsonSampling(proba.Gaussian(), burn_in=2), random.gauss)
    gaussian = ours(c.GaussianThompson(), 800, c.GaussianBandit(MEANS))
    yield Row("Thompson, Gaussian", gaussian, river, UNIT, "river", speedup=300)


def breadth() -> Iterator[Row]:
    for name, agent in POLICIES.items():
        for arms, runs in ((10, 100), (17, 100), (1000, 2)):
            means = np.linspace(0.1, 0.9, arms)
            yield beside_numba(f"{name}, {arms:,} arms, {runs} runs", agent, means, runs, STEPS)
        yield beside_numba(f"{name}, 10 arms, one long run", agent, MEANS, 1, 50 * STEPS)


def measure() -> Iterator[Row]:
    with one_core():
        yield from peers()
        yield from breadth()
