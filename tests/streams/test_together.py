"""Episodes, varying parameters, saving and recordings, used together."""

import numpy as np
import pandas as pd
import pytest
from reactivex import operators as ops
from reactivex.subject import BehaviorSubject

from components import WatkinsQ
from sinks import LogCSV, LogEpisodes, LogFrame, LogParquet, Return
from streams import (
    Environments,
    GraphError,
    closed_loop,
    fork,
    formula,
    from_frame,
    replaying,
    run,
)
from tests.streams.test_saving import Walk, assert_same, walk

CHANGES = [(t, "Walk.drift", float(t)) for t in range(0, 200, 3)]


def steered(graph, **settings):
    return run(closed_loop(*graph, tile=3, **settings))


def test_a_loop_that_ran_by_steps_goes_on_by_episodes():
    saved = walk(runs=9, steps=10)
    assert "episode" not in saved
    assert_same(walk(resume=saved, episodes=20), walk(runs=9, episodes=20))


def test_a_run_that_has_begun_one_episode_too_many_is_refused():
    episodes = LogEpisodes()
    walk(episodes, episodes=20)
    lengths = episodes.frame.steps.to_numpy()
    count = 1 + int(lengths[1:].argmax())  # so the next episode has more than one step
    steps = int(lengths[:count].sum())
    assert walk(resume=walk(steps=steps), episodes=count).steps_taken == steps
    with pytest.raises(GraphError, match=f"episodes={count} is the total"):
        walk(resume=walk(steps=steps + 1), episodes=count)


def test_a_log_of_episodes_can_be_added_or_left_out_on_resuming():
    whole, added = LogEpisodes(), LogEpisodes()
    unbroken = walk(whole, runs=9, episodes=8)
    walk(added, resume=walk(runs=9, steps=6), episodes=8)
    begins = whole.frame.groupby("run").steps.cumsum() - whole.frame.steps
    assert added.frame.equals(whole.frame[begins >= 6].reset_index(drop=True))
    without = walk(resume=walk(LogEpisodes(), runs=9, episodes=3), episodes=8)
    assert (without.return_ == unbroken.return_).all()


def test_an_ended_run_keeps_its_last_setting():
    last = steered(replaying([Walk(), Return()], CHANGES), runs=9, episodes=3)
    assert (last["Walk.drift"] == (last.steps_taken - 1) // 3 * 3).all()


def test_a_resumed_loop_continues_the_record_of_changes():
    saved = steered(replaying([Walk(), Return()], CHANGES), runs=9, episodes=3)
    graph = Walk(drift=BehaviorSubject(-5.0)), Return()
    last = steered(graph, resume=saved, episodes=9)
    assert last.parameter_changes == [*saved.parameter_changes, (saved.t + 1, "Walk.drift", -5.0)]
    assert_same(steered(replaying(graph, last.parameter_changes), runs=9, episodes=9), last)


def test_a_fork_takes_its_own_runs_changes():
    graph = Walk(drift=BehaviorSubject(np.arange(9.0))), Return()
    saved = steered(graph, runs=9, episodes=3)
    silent = Walk(drift=BehaviorSubject(0.0).pipe(ops.ignore_elements())), Return()
    forks = steered(silent, resume=fork(saved, run=4, same_future=True), runs=2, episodes=9)
    assert (forks.return_ == steered(graph, runs=9, episodes=9).return_[4]).all()


@pytest.mark.parametrize("log", [LogCSV, LogParquet])
def test_a_file_log_goes_on_from_each_runs_own_step(log, tmp_path):
    def read(name):
        rows = (pd.read_csv if log is LogCSV else pd.read_parquet)(tmp_path / name)
        return rows.sort_values(["run", "t"], ignore_index=True)

    walk(log(tmp_path / "whole"), runs=5, episodes=6)
    saved = walk(log(tmp_path / "parts"), runs=5, episodes=2)
    for _ in range(2):  # the second time, the file has rows beyond those that were saved
        saved_again = walk(log(tmp_path / "parts"), resume=saved, episodes=4)
    walk(log(tmp_path / "parts"), resume=saved_again, episodes=6)
    assert read("parts").equals(read("whole"))


def test_values_for_each_learner_reach_all_its_environments():
    def loop(drift):
        return closed_loop(Environments(3), Walk(drift=drift), Return(), runs=2, steps=5)

    expected = run(closed_loop(Walk(drift=[2, 2, 2, 3, 3, 3]), Return(), steps=5)).return_
    assert (run(loop(0.0).with_parameters({"Walk.drift": [2, 3]})).return_ == expected).all()
    assert (run(loop(BehaviorSubject([2, 3]))).return_ == expected).all()


def test_varying_values_for_each_setting_reach_every_subject():
    table = {"subject": [0, 0, 1, 1, 1], "reward": [1.0, 1.0, 2.0, 2.0, 2.0]}
    source, rates = from_frame(table, by="subject", settings=2), np.array([0.5, 1.0])
    for alpha in (lambda t: rates, BehaviorSubject(rates)):
        last = run(source.pipe(WatkinsQ(reward="reward", gamma=0, alpha=alpha)))
        assert last.values.ravel().tolist() == [0.75, 1, 1.75, 2]


def test_new_settings_of_a_piped_stage_all_see_the_loops_one_run():
    @formula
    def scaled(reward, gain=1.0):
        return gain * reward

    loop = closed_loop(Walk(), steps=20).pipe(scaled())
    last = run(loop.with_parameters({"scaled.gain": [1.0, 2.0]}))
    assert last.scaled.tolist() == [run(loop).reward[0] * gain for gain in (1, 2)]


def test_a_schedule_interpolates_as_numpy_does():
    times, levels = np.array([2, 4, 4, 10]), np.array([1, 0.5, 0.3, 0.05])
    log = LogFrame(fields="Walk.drift")
    for drift in (lambda t: np.interp(t, times, levels), lambda t: np.interp(t, (2, 9), (1, 0.1))):
        run(closed_loop(Walk(drift=drift), log, steps=13))
        assert log.frame["Walk.drift"].tolist() == pytest.approx([drift(t) for t in range(13)])
