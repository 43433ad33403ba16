"""A piped stage gets the same numbers whether or not it fuses with its source, or is refused."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import reactivex
from reactivex import operators as ops
from reactivex.scheduler import NewThreadScheduler

import components as c
import sinks
from sinks import Coverage, LogFrame, Return
from streams import (
    BatchStage,
    GraphError,
    Stage,
    closed_loop,
    formula,
    from_frame,
    reads,
    run,
    writes,
)

REWARDS = [1.0, 2.0, 4.0]
THROUGH = ops.map(lambda step: step)


class Lagging(Stage):
    td_error: float = reads(delayed=True)
    lagged: float = writes()

    def step(self):
        self.lagged = self.td_error


class Defaulting(Lagging):
    td_error: float = reads(delayed=True, default=0)


class Clock(Stage):
    reward: float = writes()

    def step(self):
        self.reward += 1


def history(source, field):
    return [step[field][0].tolist() for step in run(source.pipe(ops.to_list()))]


@pytest.mark.parametrize("reader", [Lagging, Defaulting])
@pytest.mark.parametrize(
    "join",
    [
        lambda source, a, b: source.pipe(a, b),
        lambda source, a, b: source.pipe(a).pipe(b),
        lambda source, a, b: source.pipe(reactivex.compose(a, b)),
        lambda source, a, b: source.pipe(THROUGH, a, b),
        lambda source, a, b: source.pipe(a, Return(total="next_total")).pipe(b),
    ],
)
def test_a_delayed_read_gets_the_last_steps_value_from_a_stage_piped_later(reader, join):
    for source in from_frame({"reward": REWARDS}), reactivex.of(*REWARDS):
        piped = join(source, reader(), c.TDLambda(alpha=0.5, gamma=0))
        assert history(piped, "lagged") == [0, 1, 1.5]


def test_a_read_that_its_writer_cannot_reach_is_refused():
    source = from_frame({"reward": REWARDS})
    with pytest.raises(GraphError, match="Defaulting reads the 'td_error' that TDLambda writes"):
        run(source.pipe(Defaulting(), THROUGH, c.TDLambda()))
    with pytest.raises(GraphError, match="nobody writes"):
        run(source.pipe(Lagging()))


def test_a_piped_time_limit_clears_the_traces_of_the_stage_piped_before_it():
    stages = c.TDLambda(alpha=0.5, gamma=1, lambda_=1), c.TimeLimit(steps=1)
    source = from_frame({"reward": [1, 2], "action": [0, 1], "next_action": [1, 1]})
    for piped in source.pipe(*stages), source.pipe(THROUGH, *stages):
        assert run(piped)["TDLambda.predictions"].tolist() == [[[0.5, 1]]]


@pytest.mark.parametrize(("every", "returns"), [("last", [15]), (2, [3, 10, 15])])
def test_a_stage_after_a_loop_takes_every_step_and_a_log_only_the_events(every, returns):
    loop, log = closed_loop(Clock(), steps=5, every=every), LogFrame()
    assert history(loop.pipe(Return(), log), "return") == returns
    assert log.frame["return"].tolist() == returns
    for between in THROUGH, LogFrame():
        with pytest.raises(GraphError, match="Return needs every step"):
            run(loop.pipe(between, Return()))
    doubled = formula(lambda reward: 2 * reward, writes="doubled")
    assert run(loop.pipe(THROUGH, doubled())).doubled == 10


def test_many_settings_share_a_random_loops_one_series():
    loop = closed_loop(c.BernoulliBandit([0.5]), c.SampleAverage(), c.Greedy(), steps=50)
    for between in [], [THROUGH]:
        last = run(loop.pipe(*between, c.TDLambda(alpha=[0.5, 0.5], gamma=0)))
        assert (
            last.td_error.tolist()
            == [run(loop.pipe(c.TDLambda(alpha=0.5, gamma=0))).td_error[0]] * 2
        )


def test_a_reset_sees_the_episodes_first_state_however_the_steps_arrive():
    log = LogFrame(fields=["state", "next_state", "terminated"])
    right = c.TabularMDP([[[0, 1, 0]], [[0, 0, 1]], [[0, 0, 0]]], [[0]] * 3, terminal=[2])
    loop = closed_loop(right, c.SampleAverage(), c.Greedy(), log, steps=4)
    run(loop)
    for source in loop, loop.pipe(THROUGH), from_frame(log.frame):
        assert run(source.pipe(Coverage())).visits.tolist() == [[2, 2, 2]]


def test_a_live_field_that_turns_up_late_is_refused():
    events = reactivex.of({"reward": 1}, {"reward": 1, "td_error": 5})
    with pytest.raises(GraphError, match="first event lacked it"):
        run(events.pipe(Defaulting()))


def transitions(table, *between):
    events = run(from_frame(table).pipe(*between, c.CountModel(), ops.to_list()))
    return [(step.state[0], step.next_state[0]) for step in events]


@pytest.mark.parametrize("between", [[], [THROUGH]])
def test_a_table_invents_no_transition(between):
    ended = {"state": [1, 2, 1, 2], "terminated": [0, 1, 0, 1]}
    assert transitions(ended, *between) == [(1, 2), (2, 3), (1, 2), (2, 3)]
    assert transitions({"state": [0, 1, 2]}, *between) == [(0, 1), (1, 2)]
    assert transitions({"state": [0, 1], "truncated": [0, 1]}, *between) == [(0, 1)]


def test_the_last_row_counts_for_stages_that_need_no_successor():
    rows = from_frame({"state": [0, 1, 1], "action": [1, 0, 1], "reward": REWARDS})
    last = run(rows.pipe(Return(), c.WatkinsQ(reward="reward", alpha=1, gamma=0)))
    assert (last.return_, last.values.tolist()) == (7, [[[0, 1], [2, 4]]])


def test_a_row_that_the_next_does_not_continue_has_no_successor():
    with pytest.raises(GraphError, match="truncated in row 1"):
        from_frame({"state": [0, 1, 0, 1], "episode": ["a", "a", "b", "b"]})
    rows = from_frame({"state": [0, 0], "action": [0, 1], "next_state": [1, 1], "reward": [1, 2]})
    assert run(rows.pipe(c.WatkinsQ(reward="reward", alpha=1))).values[0, 0].tolist() == [1, 2]
    with pytest.raises(GraphError, match=r"Sarsa reads 'next_action'.* row 0"):
        rows.pipe(c.Sarsa(reward="reward"))


def test_a_loop_runs_on_the_scheduler_that_it_is_given():
    threads = []

    class Where(BatchStage):
        def step(self):
            threads.append(threading.current_thread())

    assert closed_loop(Where(), steps=1).run(NewThreadScheduler()).t == 0
    closed_loop(Where(), steps=1).run()
    assert [thread is threading.current_thread() for thread in threads] == [False, True]


def test_the_old_rx_package_is_named():
    def operator(source):
        return observable

    operator.__module__ = "rx.core.operators.map"
    observable = type("Observable", (), {"__module__": "rx.core.observable.observable"})()
    for mistake in (
        lambda: closed_loop(Clock(), operator),
        lambda: closed_loop(Clock(), lambda source: observable),
        lambda: closed_loop(Clock()).pipe(operator),
        lambda: Return()(observable),
        lambda: run(observable),
    ):
        with pytest.raises(GraphError, match="import reactivex"):
            mistake()


@pytest.mark.parametrize(
    ("own", "words"),
    [
        ("components/__init__.py", ["-m", "scenarios.cci"]),
        ("sinks.py", ["-m", "scenarios.bandits"]),
        ("streams.py", ["-c", "import components"]),
        ("streams.py", ["-c", "import sinks"]),
    ],
)
def test_a_users_module_that_hides_one_of_ours_is_named(tmp_path, own, words):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).touch()
    environment = os.environ | {"PYTHONPATH": str(Path(sinks.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode
    assert f"{tmp_path / own.split('/')[0]} hides the package" in done.stderr
