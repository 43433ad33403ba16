"""Runs that end at different steps, each compared with the same run in a loop that never ends."""

import pickle

import numpy as np
import pandas as pd
import pytest
from reactivex import operators as ops

from components import EpsilonGreedy, GridWorld, TimeLimit, WatkinsQ
from sinks import LogEpisodes, LogFrame, RMSError
from streams import (
    BatchStage,
    GraphError,
    Random,
    RunError,
    Stage,
    Table,
    closed_loop,
    from_frame,
    memory,
    parameter,
    part,
    reads,
    replaying,
    run,
    writes,
)
from streams.runtime import packing

THROUGH = ops.map(lambda step: step)


class Coin(Stage):
    """Each step ends the episode with probability 1/4."""

    random: Random = part()
    reward: float = writes()
    td_error: float = writes()
    terminated: bool = writes()
    starts: int = writes()
    tosses: Table = writes(3)

    def reset(self):
        self.starts += 1

    def step(self):
        self.reward = self.td_error = self.random.uniform()
        self.terminated = self.reward < 0.25
        self.tosses[self.t % 3] += self.reward


class Total(BatchStage):
    reward: float = reads()
    total: float = writes()

    def step(self):
        self.total += self.reward


class Stop(Stage):
    after: int = parameter(1)
    run_ended: bool = writes()

    def step(self):
        self.run_ended = self.t + 1 == self.after


DOUBLE = ops.map(lambda step: step.replace(reward=2 * step.reward, noted=step.t))
WAYS = {
    "fused": ([], {}),
    "one by one": ([], {"tile": 1}),
    "debug": ([], {"debug": True}),
    "operator": ([DOUBLE], {}),
    "batch stage": ([Total()], {}),
}


def unending(*graph, runs, steps):
    """Every field at every step, as `[step, run, ...]`."""
    events = run(closed_loop(*graph, runs=runs, steps=steps).pipe(ops.to_list()))
    return {name: np.array([each[name] for each in events]) for name in events[0].fields}


def episodes_by_hand(whole, count):
    rows = []
    for id, (rewards, flags) in enumerate(
        zip(whole["reward"].T, whole["terminated"].T, strict=True)
    ):
        episodes = np.split(rewards, np.flatnonzero(flags) + 1)[:-1][:count]
        rows += [(id, number, len(each), sum(each)) for number, each in enumerate(episodes)]
    return pd.DataFrame(rows, columns=["run", "episode", "steps", "return"])


@pytest.mark.parametrize(("between", "settings"), WAYS.values(), ids=WAYS)
def test_each_run_ends_after_its_episodes_or_at_the_cap(between, settings):
    graph, runs, cap = [Coin(), *between, RMSError()], 21, 16
    whole = unending(*graph, runs=runs, steps=cap)
    finished = whole["terminated"].cumsum(axis=0)
    lengths = np.minimum((finished < 4).sum(axis=0) + 1, cap)
    assert lengths.min() < cap == lengths.max()

    steps, episodes = LogFrame(fields=["reward", "episode"]), LogEpisodes()
    last = run(closed_loop(*graph, steps, episodes, runs=runs, episodes=4, steps=cap, **settings))
    assert last.steps_taken.tolist() == lengths.tolist()
    assert last.episode.tolist() == np.minimum(finished[-1], 4).tolist()
    for name, values in whole.items():
        np.testing.assert_allclose(
            last[name], values[lengths - 1, range(runs)], 1e-12, 0, True, name
        )
    times, ids = np.nonzero(np.arange(cap)[:, None] < lengths)
    before = (finished - whole["terminated"])[times, ids]
    expected = np.column_stack([ids, times, whole["reward"][times, ids], before])
    assert steps.frame.to_numpy().tolist() == expected.tolist()
    pd.testing.assert_frame_equal(episodes.frame, episodes_by_hand(whole, 4))


@pytest.mark.parametrize("every", [1, 7, "last"])
@pytest.mark.parametrize("workers", [1, 2])
def test_packing_runs_into_fewer_tiles_changes_nothing(every, workers, monkeypatch):
    monkeypatch.setattr(packing, "LEAST_STEPS", 2)
    monkeypatch.setattr(packing, "LEAST_WORK", 1)
    whole, log = unending(Coin(), runs=150, steps=120), LogEpisodes()
    lengths = (whole["terminated"].cumsum(axis=0) < 8).sum(axis=0) + 1
    loop = closed_loop(Coin(), runs=150, episodes=8, every=every, tile=16, workers=workers)
    events = run(loop.pipe(log, ops.to_list()))
    assert events[-1].t + 1 == lengths.max()
    for event in events:
        taken = np.minimum(lengths, event.t + 1)
        assert event.steps_taken.tolist() == taken.tolist()
        assert event.tosses.tolist() == whole["tosses"][taken - 1, range(150)].tolist()
    pd.testing.assert_frame_equal(log.frame, episodes_by_hand(whole, 8))


def test_a_value_from_an_observable_reaches_its_own_run(monkeypatch):
    monkeypatch.setattr(packing, "LEAST_WORK", 1)
    after = np.tile([5, 900], 32)
    changes = [(0, "Stop.after", after), (500, "Stop.after", after + np.arange(64))]
    last = run(closed_loop(*replaying([Stop()], changes), runs=64, tile=16))
    assert last.steps_taken.tolist() == np.where(after == 5, 5, 900 + np.arange(64)).tolist()


def test_a_learner_with_large_tables_is_packed_whole(monkeypatch):
    monkeypatch.setattr(packing, "LEAST_STEPS", 64)
    monkeypatch.setattr(packing, "LEAST_WORK", 1)
    world = GridWorld(["S...", "....", "...G"])
    graph = world, TimeLimit(steps=50), EpsilonGreedy(), WatkinsQ(reward="reward")
    packed, alone = (run(closed_loop(*graph, runs=60, episodes=30, tile=w)) for w in (8, 1))
    assert np.ptp(alone.steps_taken) > 2 * packing.LEAST_STEPS
    assert packed.steps_taken.tolist() == alone.steps_taken.tolist()
    assert packed.values.tolist() == alone.values.tolist()


class Fragile(Stage):
    """Fails in three ways after the step `safe`."""

    safe: int = parameter(0)
    level: float = writes()
    cells: Table = memory(2)

    def step(self):
        self.level = 1 / max(self.safe - self.t, 0)
        self.cells[1 + (self.t >= self.safe)] += 1e308 * (self.t >= self.safe) * 10


@pytest.mark.parametrize(("between", "settings"), WAYS.values(), ids=WAYS)
def test_an_ended_run_cannot_fail(between, settings):
    after = [3, 9, 1, 5, 7]
    last = run(closed_loop(Coin(), Stop(after=after), *between, Fragile(safe=after), **settings))
    assert (last.t, last.failures, last.steps_taken.tolist()) == (8, {}, after)
    assert last.level.tolist() == [1] * 5
    assert pickle.loads(pickle.dumps(last)).steps_taken.tolist() == after


@pytest.mark.parametrize("debug", [False, True])
def test_a_failed_run_ends_and_does_not_keep_the_loop_going(debug):
    graph = Coin(), Stop(after=[3, 0, 6, 5, 7]), Fragile(safe=[3, 4, 6, 5, 7])
    last = run(closed_loop(*graph, on_failure="flag", debug=debug))
    assert (list(last.failures), last.steps_taken.tolist()) == ([1], [3, 5, 6, 5, 7])
    with pytest.raises((RunError, ZeroDivisionError)):
        run(closed_loop(*graph, debug=debug))


def test_stages_and_logs_behind_an_operator_see_the_runs_end():
    after, frames, lasts = [3, 9, 1, 5, 7], [], []
    for between in ([], [THROUGH]):
        steps, episodes = LogFrame(fields=["rms_td_error"]), LogEpisodes()
        loop = closed_loop(Coin(), Stop(after=after))
        lasts.append(run(loop.pipe(*between, RMSError(), steps, episodes)))
        frames.append((steps.frame, episodes.frame))
        assert lasts[-1].steps_taken.tolist() == after == steps.frame.groupby("run").size().tolist()
    assert lasts[0].rms_td_error.tolist() == lasts[1].rms_td_error.tolist()
    for joined, apart in zip(*frames, strict=True):
        pd.testing.assert_frame_equal(joined, apart)


def test_a_piped_stage_ends_its_runs_and_then_the_stream():
    last = run(closed_loop(Coin(), runs=2).pipe(Stop(after=[2, 4]), Total()))
    rewards = unending(Coin(), runs=2, steps=4)["reward"]
    assert last.steps_taken.tolist() == [2, 4]
    assert last.total.tolist() == [sum(rewards[:2, 0]), sum(rewards[:, 1])]


class Sum(Stage):
    episode: int = reads()
    summed: int = writes()

    def step(self):
        self.summed += self.episode


@pytest.mark.parametrize("between", [[], [THROUGH]])
def test_any_stage_can_read_the_episode_and_other_graphs_have_none(between):
    rows = from_frame({"reward": [1, 2, 3, 4, 5], "terminated": [0, 1, 1, 0, 0]})
    log = LogEpisodes()
    last = run(rows.pipe(*between, Sum(), log))
    assert (last.summed, last.episode) == (0 + 0 + 1 + 2 + 2, 2)
    assert log.frame.to_numpy().tolist() == [[0, 0, 2, 3], [0, 1, 1, 3]]
    assert "episode" not in run(rows)


def test_a_stage_or_log_reads_the_same_episode_inside_the_loop_and_after_it():
    inside, joined, apart = logs = [LogFrame(fields=["episode", "summed"]) for _ in range(3)]
    run(closed_loop(Coin(), Sum(), inside, runs=5, episodes=3))
    run(closed_loop(Coin(), runs=5, episodes=3).pipe(Sum(), joined))
    run(closed_loop(Coin(), runs=5, episodes=3).pipe(THROUGH, Sum(), apart))
    for log in logs:
        assert set(log.frame.episode) == {0, 1, 2}
        pd.testing.assert_frame_equal(log.frame, inside.frame)


def test_a_log_without_a_finished_episode_is_empty():
    log = LogEpisodes()
    run(from_frame({"reward": [1.0]}).pipe(log))
    assert (list(log.frame), len(log.frame)) == (["run", "episode", "steps", "return"], 0)


def test_endings_that_cannot_work_are_refused():
    class Pooled(Total):
        pools_runs = True

    with pytest.raises(GraphError, match="would never be reached"):
        closed_loop(Fragile(), episodes=3)
    with pytest.raises(GraphError, match="episodes must be a whole number of at least 1"):
        closed_loop(Coin(), episodes=0)
    with pytest.raises(GraphError, match="Rx operator cannot end a run"):
        run(closed_loop(Coin(), ops.map(lambda step: step.replace(run_ended=True)), steps=3))
    with pytest.raises(GraphError, match="cannot end one by one"):
        run(closed_loop(Coin(), Pooled(), runs=2, episodes=3))
