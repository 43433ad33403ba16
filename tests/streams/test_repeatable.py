"""A run of compiled stages is a function of the seed, its id and its parameters."""

import numpy as np
import pytest
import reactivex
from hypothesis import given
from hypothesis import strategies as st
from reactivex import operators as ops
from scipy import stats

from scenarios.agent import curious_agent
from sinks import LogFrame
from streams import Random, Stage, closed_loop, part, run, writes
from streams.numerics.randomness import seeded

FIELDS = ["return", "rms_td_error", "counts", "values", "curiosity", "next_action", "UDE.xi"]
RUNS = 37


def settings(seed=0):
    names = ["epsilon", "beta_0", "alpha_p", "alpha_c", "gamma_p", "gamma_c", "lambda_p"]
    return dict(zip(names, np.random.default_rng(seed).uniform(0.05, 0.95, (7, RUNS)), strict=True))


def assert_identical(whole, other, rows=slice(None)):
    for name in FIELDS:
        assert whole[name][rows].tobytes() == other[name].tobytes(), name


def reference(seed=0, steps=300):
    return run(closed_loop(*curious_agent(**settings(seed)), steps=steps, seed=seed))


@pytest.mark.parametrize("tile", [1, 3, 80])
def test_any_tile_width(tile):
    assert_identical(
        reference(), run(closed_loop(*curious_agent(**settings()), steps=300, tile=tile))
    )


@pytest.mark.parametrize("workers", [1, 3])
def test_any_number_of_workers(workers):
    loop = closed_loop(*curious_agent(**settings()), steps=30_000, workers=workers)
    assert_identical(reference(steps=30_000), run(loop))


@pytest.mark.parametrize("workers", [1, 3])
def test_slices_of_time_so_short_that_tiles_take_turns(workers, monkeypatch):
    whole, log, done = reference(steps=300), LogFrame(fields=["return"], every=7), []
    monkeypatch.setattr("streams.runtime.events.SLICE", 0)
    stages = *curious_agent(**settings()), log
    loop = closed_loop(*stages, steps=300, tile=1, workers=workers, progress=done.append)
    assert_identical(whole, run(loop))
    assert log.frame["return"].tail(RUNS).tolist() == reference(steps=295).return_.tolist()
    assert done == sorted(done)
    assert len(done) > 100


@given(seed=st.integers(0, 2**64), index=st.integers(0, RUNS - 1))
def test_a_run_alone(seed, index):
    own = {name: values[index] for name, values in settings(seed).items()}
    alone = run(closed_loop(*curious_agent(**own), runs=[index], steps=300, seed=seed))
    assert_identical(reference(seed), alone, [index])


@given(seed=st.integers(0, 99), ids=st.permutations(range(RUNS)), count=st.integers(4, RUNS))
def test_any_batch_in_any_order(seed, ids, count):
    ids = ids[:count]
    own = {name: values[ids] for name, values in settings(seed).items()}
    batch = run(closed_loop(*curious_agent(**own), runs=ids, steps=300, seed=seed))
    assert_identical(reference(seed), batch, ids)


def test_unfused():
    apart = [each for s in curious_agent(**settings()) for each in (s, ops.map(lambda step: step))]
    assert_identical(reference(), run(closed_loop(*apart, steps=300)))


def test_stages_hidden_in_a_composed_operator():
    bandit, policy, predictor, signal, *rest = curious_agent(**settings())
    hidden = reactivex.compose(predictor, ops.map(lambda step: step), signal)
    assert_identical(reference(), run(closed_loop(bandit, policy, hidden, *rest, steps=300)))


def test_stages_after_the_loop():
    stages = curious_agent(**settings())
    loop = closed_loop(*stages[:5], steps=300)
    assert_identical(reference(), run(loop.pipe(*stages[5:])))
    assert_identical(reference(), run(loop.pipe(ops.map(lambda step: step), *stages[5:])))


class Draw(Stage):
    uniform: float = writes()
    normal: float = writes()
    integer: int = writes()
    random: Random = part()

    def step(self):
        self.uniform = self.random.uniform()
        self.normal = self.random.normal()
        self.integer = self.random.integer(7)


def test_another_random_stage_changes_nothing():
    assert_identical(reference(), run(closed_loop(Draw(), *curious_agent(**settings()), steps=300)))


def test_the_generator_is_numpys_sfc64():
    words = seeded(5, "Draw.random", np.array([9]))
    oracle = np.random.SFC64()
    oracle.state = oracle.state | {"state": {"state": np.concatenate(list(words.values()))}}
    expected = (oracle.random_raw(40)[::4] >> 12) / 2**52
    drawn = run(closed_loop(Draw(), runs=[9], seed=5, steps=10).pipe(ops.to_list()))
    assert [step.uniform[0] for step in drawn] == expected.tolist()


def test_streams_of_neighbouring_runs_seeds_and_names_are_independent():
    runs = 50_000
    first, seed, name = (
        run(closed_loop(Draw(name=name), runs=runs, steps=1, seed=seed))
        for name, seed in [("a", 0), ("a", 1), ("b", 0)]
    )
    for other in (np.roll(first.uniform, 1), seed.uniform, name.uniform):
        assert abs(np.corrcoef(first.uniform, other)[0, 1]) < 4 / np.sqrt(runs)
    assert stats.kstest(first.uniform, "uniform").pvalue > 1e-4
    assert stats.kstest(first.normal, "norm").pvalue > 1e-4
    assert stats.chisquare(np.bincount(first.integer, minlength=7)).pvalue > 1e-4
