"""Elementary functions against the C library's, and random draws against SciPy's distributions."""

import math

import numpy as np
import pytest
from scipy import stats

from components import BernoulliBandit, Greedy, SampleAverage
from sinks import LogFrame
from streams import (
    Random,
    Stage,
    Table,
    closed_loop,
    data,
    parameter,
    part,
    run,
    writes,
)
from streams.compiler import native
from streams.numerics import vector_math

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("log", [1, 2, *10 ** RANDOM.uniform(-307, 308, 2000), *RANDOM.uniform(0.5, 2, 3000)]),
        ("exp", [0, -708, 709, *RANDOM.uniform(-708, 709, 2000), *RANDOM.uniform(-1, 1, 3000)]),
        ("sin", [0, math.pi / 2, *RANDOM.uniform(-math.pi / 2, math.pi / 2, 5000)]),
    ],
)
def test_an_elementary_function_is_within_two_ulps(name, points):
    for x in points:
        exact = getattr(math, name)(x)
        assert abs(getattr(vector_math, name)(float(x)) - exact) <= 2 * math.ulp(exact)


def test_exp_underflows_to_zero():
    assert vector_math.exp(-709.0) == vector_math.exp(-math.inf) == 0


class Draws(Stage):
    shape: float = parameter(1.0)
    normal: float = writes()
    ziggurat: float = writes()
    gamma: float = writes()
    beta: float = writes()
    random: Random = part()

    def step(self):
        self.normal, self.ziggurat = self.random.normal(), self.random._ziggurat()
        self.gamma, self.beta = self.random.gamma(self.shape), self.random.beta(self.shape, 2.5)


@pytest.mark.parametrize("shape", [0.2, 1, 1.5, 7, 1e5])
def test_draws_follow_their_distributions_into_the_tails(shape):
    log = LogFrame()
    run(closed_loop(Draws(shape=shape), log, runs=100, steps=5000, seed=int(10 * shape)))
    tail = [0, 1e-4, 1e-3, 0.01]
    edges = np.array([*tail, *np.linspace(0.05, 0.95, 19), *(1 - p for p in reversed(tail))])
    laws = {"normal": stats.norm(), "gamma": stats.gamma(shape), "beta": stats.beta(shape, 2.5)}
    for name, law in (laws | {"ziggurat": stats.norm()}).items():
        counts, _ = np.histogram(log.frame[name], law.ppf(edges))
        assert stats.chisquare(counts, 500_000 * np.diff(edges)).pvalue > 1e-4, name


class Weights(Stage):
    weights: Table = writes(16)
    random: Random = part()

    def step(self):
        for cell in range(16):
            self.weights[cell] = math.exp(self.random.normal())


def test_a_stage_whose_runs_part_ways_is_not_called_vectorised():
    assert not closed_loop(Weights(), Draws(), runs=20).is_vectorised()
    assert not closed_loop(Weights(), runs=1).is_vectorised()


@pytest.mark.skipif(
    "+avx2" not in native._processor()[1], reason="it does not pay with two numbers to a vector"
)
def test_an_agent_with_sixteen_arms_is_vectorised():
    stages = BernoulliBandit(np.linspace(0, 1, 16)), SampleAverage(), Greedy()
    assert closed_loop(*stages, runs=20).is_vectorised()


class Share(Stage):
    tries: int = writes()
    share: float = writes()

    def step(self):
        self.tries += 1
        self.share = 1 / self.tries


def test_a_division_by_a_count_is_vectorised():
    assert closed_loop(Share(), runs=20).is_vectorised()


def test_a_loop_over_a_small_table_is_vectorised_with_the_same_results():
    loop = closed_loop(Weights(), runs=20, steps=50)
    assert loop.is_vectorised()
    assert run(closed_loop(Weights(), runs=[7], steps=50)).weights.tobytes() == (
        run(loop).weights[7].tobytes()
    )


class Elementary(Stage):
    points: Table = data(15)
    log: float = writes(initial=math.nan)
    exp: float = writes(initial=math.nan)
    bits: float = writes(initial=math.nan)

    def step(self):
        x = self.points[self.t]
        self.log, self.exp, self.bits = math.log(abs(x)), math.exp(x), math.log(abs(x), 2)


def test_compiled_log_and_exp_hold_over_their_whole_domains():
    edges = [5e-324, 1e-310, 1e-300, 1, 1e-20, 8, 708.9, 709.5, 709.78, 1 - 1e-16, 0.3]
    x, log = np.array([*edges, -1, -700, -750, -1e308]), LogFrame(runs=[0])
    run(closed_loop(Elementary(points=x), log, runs=16, steps=len(x)))
    expected = {"log": np.log(abs(x)), "exp": np.exp(x), "bits": np.log2(abs(x))}
    for name, exact in expected.items():
        np.testing.assert_allclose(log.frame[name], exact, rtol=4 * 2**-52)
