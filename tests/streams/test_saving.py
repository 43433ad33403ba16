"""Saving, resuming and forking. `GRAPHS=200` tries more random graphs."""

import os
import random
import subprocess
import sys
import time
from collections import deque

import numpy as np
import pandas as pd
import pytest
from reactivex import operators as ops
from reactivex.subject import Subject

from components import EpsilonGreedy, FourRooms, WatkinsQ
from sinks import LogCSV, LogEpisodes, LogFrame, LogParquet, LogSteps, Return
from streams import (
    BatchStage,
    Checkpoint,
    GraphError,
    Random,
    Stage,
    Table,
    closed_loop,
    fork,
    memory,
    parameter,
    part,
    reads,
    replaying,
    run,
    writes,
)
from tests.streams.test_random_graphs import stage_class


class Walk(Stage):
    """A random walk whose episodes end by chance. `wide` is too large for a past event."""

    drift: float = parameter(0.0)
    reward: float = writes()
    terminated: bool = writes()
    place: float = memory()
    random: Random = part()

    def reset(self):
        self.place = self.random.uniform()

    def step(self):
        self.place += self.drift + self.random.normal()
        self.reward = self.place
        self.terminated = self.random.uniform() < 0.2


class Tally(Stage):
    reward: float = reads()
    wide: Table = memory(5000)

    def step(self):
        self.wide[self.t % 5000] += self.reward


def assert_same(first, second):
    first, second = Checkpoint.of(first), Checkpoint.of(second)
    assert (first.steps, first.fields.keys()) == (second.steps, second.fields.keys())
    for name, values in first.fields.items():
        np.testing.assert_array_equal(values, second[name], name, strict=True)


def walk(*more, **settings):
    return run(closed_loop(Walk(), Return(), *more, **settings))


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAPHS", "3"))))
def test_a_random_graph_resumes_bit_for_bit(seed, tmp_path):
    """The graph has a schedule, a steered parameter and a warm start, and may end by episodes."""
    draw = random.Random(seed)
    endings = [draw.choice(["terminated", "truncated"]), "flag"]
    ids = draw.sample(range(10**6), draw.choice([5, 33, 170]))
    gains = np.random.default_rng(seed).uniform(0, 1, (9, len(ids)))
    first = gains[0]
    schedule = draw.choice([lambda t: first / (1 + t), lambda episode: first / (1 + episode), "y1"])
    graph = [
        stage_class(draw, ending)(gain=schedule, x=f"y{1 - at}", k="n0", y=f"y{at}", n=f"n{at}")
        for at, ending in enumerate(endings)
    ]
    steps = [0, *sorted(draw.sample(range(1, 60), 8))]
    changes = [(t, "Drawn[y1].gain", each) for t, each in zip(steps, gains, strict=True)]
    graph = replaying(graph, changes)
    episodes, stop = draw.choice([None, 4, 4]), draw.randint(1, 59)

    def logged(*more, **settings):
        log = LogFrame(fields=["y0", "n1", "Drawn[y0].gain", "Drawn[y1].gain"])
        return run(closed_loop(*graph, *more, log, **settings)), log.frame

    start = {"runs": ids, "seed": seed, "initial": {"y1": gains[1]}, "tile": 16, "workers": 1}
    unbroken, whole = logged(**start, steps=60, episodes=episodes)
    saved, before = logged(**start, steps=stop, episodes=episodes and draw.randint(1, 4))
    saved.save(tmp_path / "a.npz")
    apart = [ops.map(lambda step: step)] * draw.randint(0, 1)
    layout = {"tile": draw.choice([1, 3, 48]), "workers": draw.randint(2, 4)}
    last, after = logged(*apart, resume=tmp_path / "a.npz", steps=60, episodes=episodes, **layout)
    assert_same(last, unbroken)
    np.testing.assert_equal(last.parameter_changes, unbroken.parameter_changes)
    halves = pd.concat([before, after]) if len(after) else before
    in_order = (each.sort_values(["t", "run"], ignore_index=True) for each in (halves, whole))
    pd.testing.assert_frame_equal(*in_order, check_exact=True)


def test_a_learner_with_a_schedule_resumes_from_an_event_any_number_of_times():
    def agent(**settings):
        policy = EpsilonGreedy(epsilon=lambda t: 1 / (1 + t / 99))
        learner = WatkinsQ(reward="reward", lambda_=0.8, optimism=1)
        return closed_loop(FourRooms(), policy, learner, **settings).pipe(Return())

    half = run(agent(runs=5, steps=3000, seed=4))
    rest, unbroken = agent(resume=half, steps=9000), run(agent(runs=5, steps=9000, seed=4))
    assert_same(run(rest), unbroken)
    assert_same(run(rest), unbroken)
    assert_same(run(agent(resume=half, steps=3000)), half)


@pytest.mark.parametrize("first", [{"episodes": 9, "steps": 25}, {"episodes": 3}])
@pytest.mark.parametrize("debug", [False, True])
def test_runs_go_on_to_their_number_of_episodes(first, debug):
    def logged(**settings):
        steps, episodes = LogFrame(), LogEpisodes()
        return walk(steps, episodes, debug=debug, tile=3, **settings), steps.frame, episodes.frame

    runs = 6 if debug else 40
    unbroken, *whole = logged(runs=runs, episodes=9)
    saved, *before = logged(runs=runs, **first)
    last, *after = logged(resume=saved, episodes=9)
    assert_same(last, unbroken)
    for one, *halves, order in zip(whole, before, after, ["t", "episode"], strict=True):
        joined = pd.concat(halves).sort_values(["run", order], ignore_index=True)
        assert joined.equals(one.sort_values(["run", order], ignore_index=True))


@pytest.mark.parametrize("between", [[], [ops.map(lambda step: step)]])
def test_a_loop_with_no_step_left_logs_no_new_rows_and_keeps_its_file(between, tmp_path):
    logs = LogFrame(), LogCSV(tmp_path / "log.csv")
    saved = walk(*between, *logs, runs=2, steps=5)
    assert len(logs[0].frame) == 10
    walk(*between, *logs, resume=saved, steps=5)
    assert logs[0].frame.empty
    assert len(pd.read_csv(tmp_path / "log.csv")) == 10


def test_the_file_is_plain_numpy_with_large_private_tables_by_name(tmp_path):
    last = walk(Tally(), runs=[7, 3], steps=9)
    last.save(tmp_path / "new" / "agent")
    with np.load(tmp_path / "new" / "agent", allow_pickle=False) as file:
        arrays = dict(file)
    assert arrays["run"].tolist() == [7, 3]
    np.testing.assert_allclose(arrays["Tally.wide"].sum(axis=1), last.return_)


def test_an_event_is_saved_as_it_passes_and_a_past_one_only_if_it_is_whole(tmp_path):
    save = ops.do_action(lambda step: step.save(tmp_path / f"{step.t}.npz"))
    events = run(closed_loop(Walk(), Return(), Tally(), steps=6, every=2).pipe(save, ops.to_list()))
    assert_same(walk(Tally(), resume=tmp_path / "1.npz", steps=6), events[-1])
    with pytest.raises(GraphError, match="has gone on since step 1"):
        events[0].save(tmp_path / "a.npz")
    events = run(closed_loop(Walk(), Return(), steps=6).pipe(ops.to_list()))
    assert_same(walk(resume=events[2], steps=6), events[-1])
    with pytest.raises(GraphError, match="only partly done"):
        walk(save, steps=2)


def test_chosen_runs_resume_alone():
    saved, unbroken = walk(runs=9, steps=5), walk(runs=9, steps=12)
    assert walk(resume=saved, runs=[7, 2], steps=12).return_.tolist() == [*unbroken.return_[[7, 2]]]
    with pytest.raises(GraphError, match="no run 9 among the 9 runs"):
        walk(resume=saved, runs=10, steps=12)


def test_forks_get_fresh_streams_unless_they_share_a_future():
    saved, unbroken = walk(runs=9, steps=5), walk(runs=9, steps=12).return_[3]
    forks = walk(resume=fork(saved, run=3), runs=20, steps=12).return_
    assert forks[3] == unbroken
    assert len(set(forks)) == 20
    assert walk(resume=fork(saved, run=3), runs=[11], steps=12).return_ == forks[11]
    assert unbroken not in walk(resume=saved, seed=1, steps=12).return_

    twins = fork(saved, run=3, same_future=True)
    last = run(closed_loop(Walk(drift=[0, 0, 1]), Return(), resume=twins, steps=6))
    one = walk(runs=9, steps=6).return_[3]
    assert last.return_.tolist() == [one, one, pytest.approx(one + 1)]


def test_a_steered_parameter_keeps_its_value_until_a_new_one_comes():
    def steered(drift, **settings):
        return run(closed_loop(Walk(drift=drift), Return(), **settings))

    saved = steered(Subject().pipe(ops.start_with(2.0)), steps=5)
    assert steered(Subject(), resume=saved, steps=9).return_ == steered(2.0, steps=9).return_
    assert steered(2.0, resume=saved, steps=9).return_ == steered(2.0, steps=9).return_


def test_failures_are_kept():
    class Fragile(Stage):
        reward: float = reads()

        def step(self):
            if self.reward > 3:
                raise ValueError("too far")

    saved, whole = (walk(Fragile(), runs=30, steps=n, on_failure="flag") for n in (8, 16))
    last = walk(Fragile(), resume=saved, steps=16, on_failure="flag", tile=1)
    assert 0 < len(saved.failures) < len(whole.failures)
    assert last.failures == whole.failures


class Recent(BatchStage):
    reward: float = reads()
    noisy: float = writes()

    def start(self):
        self.window, self.seen = deque(maxlen=3), {"steps": 0}

    def step(self):
        self.window.append(self.reward)
        self.seen["steps"] += 1
        self.noisy += sum(self.window) / self.seen["steps"] + self.random.random(len(self.run))

    def close(self):
        self.window.clear()


def test_a_batch_stage_resumes_with_what_it_put_on_itself(tmp_path):
    walk(Recent(), runs=3, steps=7).save(tmp_path / "a.npz")
    rest = closed_loop(Walk(), Return(), Recent(), resume=tmp_path / "a.npz", steps=20)
    for _ in range(2):
        assert_same(run(rest), walk(Recent(), runs=3, steps=20))
    with pytest.raises(GraphError, match="Recent keeps one state for all the runs"):
        walk(Recent(), resume=tmp_path / "a.npz", runs=[1], steps=20)


def test_state_that_cannot_be_saved_is_refused_by_name(tmp_path):
    class Lazy(BatchStage):
        def start(self):
            self.numbers = iter(range(99))

        def step(self):
            pass

    piped = closed_loop(Walk(), steps=3).pipe(ops.map(lambda step: step), Return())
    for last, message in [
        (walk(Lazy(), steps=3), "Lazy cannot be saved.*numbers.*range_iterator"),
        (walk(ops.scan(lambda _, step: step), steps=3), "Rx operator scan at position 3"),
        (run(piped), "Return follows its source from outside"),
    ]:
        with pytest.raises(GraphError, match=message):
            last.save(tmp_path / "a.npz")
    assert not list(tmp_path.iterdir())


def test_a_file_that_does_not_fit_is_refused_with_the_cause():
    class Narrow(Tally):
        wide: Table = memory(50)

    saved = walk(Tally(), steps=5)
    for stages, steps, message in [
        ([], 9, "lacks the stage Tally"),
        ([Tally(), Recent()], 9, "Recent is not among the stages"),
        ([Narrow(name="Tally")], 9, r"Tally.wide is float64 of shape \(5000,\).*\(50,\)"),
        ([Tally()], 4, "steps=4 is the total.*5 steps"),
    ]:
        with pytest.raises(GraphError, match=message):
            walk(*stages, resume=saved, steps=steps)


def test_a_fork_cannot_change_what_only_start_uses():
    class Scaled(Stage):
        scale: float = parameter(1.0)
        square: float = writes()

        def start(self):
            self.square = self.scale**2

        def step(self):
            pass

    with pytest.raises(GraphError, match=r"Scaled\.scale differs"):
        walk(Scaled(scale=2), resume=walk(Scaled(), steps=3), steps=6)


def test_a_damaged_byte_is_refused_unless_it_changes_nothing(tmp_path):
    path, draw, refused = tmp_path / "a.npz", np.random.default_rng(0), 0
    (last := walk(Recent(), runs=20, steps=5)).save(path)
    whole = path.read_bytes()
    for place in draw.integers(len(whole), size=200):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << draw.integers(8)
        path.write_bytes(damaged)
        try:
            found = Checkpoint.of(path)
        except GraphError:
            refused += 1
        else:
            assert_same(found, last)
    assert refused > 100
    np.savez(tmp_path / "other.npz", values=np.array([{}], object))
    for content in b"", whole[:-9], (tmp_path / "other.npz").read_bytes():
        path.write_bytes(content)
        with pytest.raises(GraphError, match=r"a\.npz is damaged, or is not"):
            walk(resume=path)


def test_a_later_version_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("streams.saving.archive.VERSION", 2)
        walk(steps=1).save(tmp_path / "a.npz")
    with pytest.raises(GraphError, match="version 2"):
        walk(resume=tmp_path / "a.npz")


KILLED = """
import sys
from reactivex import operators as ops
from sinks import LogCSV, Return
from streams import closed_loop, run
from tests.streams.test_saving import Tally, Walk
loop = closed_loop(Walk(), Return(), Tally(), LogCSV(sys.argv[2]), runs=20, every=7)
run(loop.pipe(ops.do_action(lambda step: step.save(sys.argv[1]))))
"""


def test_after_a_kill_in_mid_save_the_earlier_file_and_its_log_go_on(tmp_path):
    path, log = tmp_path / "a.npz", tmp_path / "log.csv"
    with subprocess.Popen([sys.executable, "-c", KILLED, path, log]) as process:
        while process.poll() is None and not (path.exists() and list(tmp_path.glob("*.draft"))):
            time.sleep(0.001)
        process.kill()
    steps = Checkpoint.of(path).steps + 10
    last = walk(Tally(), LogCSV(log), resume=path, steps=steps)
    assert_same(last, walk(Tally(), LogCSV(tmp_path / "whole.csv"), runs=20, steps=steps))
    assert log.read_bytes() == (tmp_path / "whole.csv").read_bytes()


@pytest.mark.parametrize("log", [LogCSV, LogSteps, LogParquet])
def test_a_file_log_goes_on_from_the_saved_step(log, tmp_path):
    def read(name):
        return pd.read_parquet(name).to_csv() if log is LogParquet else name.read_text()

    whole, path, other = tmp_path / "whole", tmp_path / "halves", tmp_path / "other"
    walk(log(whole, every=3), runs=2, steps=30)
    saved = walk(log(path, every=3), runs=2, steps=11)
    for _ in range(2):  # the second time, the file has rows beyond the saved step
        walk(log(path, every=3), resume=saved, steps=30)
        assert read(path) == read(whole)
    other.write_bytes(whole.read_bytes())
    walk(log(other, every=3), resume=saved, steps=30)
    assert len(read(other)) < len(read(whole))
