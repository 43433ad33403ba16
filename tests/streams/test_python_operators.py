"""Batch stages and stock Rx operators inside the loop."""

import numpy as np
import pytest
import reactivex
from reactivex import operators as ops

from components import EpsilonGreedy, WatkinsQ
from scenarios.agent import curious_agent
from sinks import LogCSV, LogFrame, Return
from streams import (
    BatchStage,
    GraphError,
    RunError,
    Stage,
    closed_loop,
    memory,
    parameter,
    reads,
    run,
    size,
    writes,
)


class Clock(Stage):
    reward: float = writes()

    def step(self):
        self.reward = self.t + 1


def total(*operators, steps=4):
    return run(closed_loop(Clock(), *operators, runs=2, steps=steps)).return_.tolist()


def test_a_replaced_field_reaches_later_stages():
    assert total(ops.map(lambda s: s.replace(reward=s.reward * [1, -2])), Return()) == [10, -20]


def test_an_added_field_reaches_later_stages():
    assert total(ops.map(lambda s: s.replace(bonus=s.reward + 1)), Return(reward="bonus")) == [
        14,
        14,
    ]


def test_scan_and_flat_map():
    running = ops.scan(lambda before, s: s.replace(reward=before.reward + s.reward))
    assert total(running, ops.flat_map(reactivex.just), Return()) == [20, 20]


@pytest.mark.parametrize("stop", [ops.take(3), ops.take_while(lambda s: s.t < 3)])
def test_an_operator_that_completes_ends_the_loop_at_the_last_whole_step(stop):
    assert total(stop, Return(), steps=None) == [6, 6]
    events = run(closed_loop(Clock(), stop, Return()).pipe(ops.to_list()))
    assert [(step.t, step.reward[0]) for step in events] == [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (
            ops.filter(lambda s: s.t != 2),
            "position 2 of the loop dropped or delayed the event of step 2",
        ),
        (ops.flat_map(lambda s: reactivex.of(s, s)), "repeated the event of step 0"),
        (ops.map(lambda s: s.reward), "must pass on the step"),
        (ops.scan(lambda first, s: first), "must pass on the step"),
        (ops.map(lambda s: s.replace(reward=[1, 2, 3])), "an entry for each of 2 runs"),
        (ops.map(lambda s: s.replace(reward=np.ones((2, 2)))), r"shape \(\) per run"),
        (ops.map(lambda s: s.replace(reward="high")), "reward holds float"),
    ],
)
def test_an_operator_that_breaks_the_loop_is_named(operator, message):
    with pytest.raises(GraphError, match=message):
        total(operator, Return())


def test_a_field_that_an_operator_stops_adding_is_an_error():
    sometimes = ops.map(lambda s: s.replace(bonus=1.0) if s.t < 2 else s)
    with pytest.raises(GraphError, match="reads 'bonus', which nobody writes"):
        total(sometimes, Return(reward="bonus"))


def test_an_event_does_not_show_the_stale_numbers_of_later_stages():
    with pytest.raises(AttributeError, match="no field 'return'"):
        total(ops.do_action(lambda s: s.return_), Return())


class Slots(BatchStage):
    """A domain in NumPy: the second action pays `prize`."""

    prize: float = parameter(1)
    states: int = size(1)
    actions: int = size(2)
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    noise: float = writes()
    plays: int = memory()

    def step(self):
        self.reward = self.prize * self.action
        self.noise = self.random.normal(size=len(self.run))
        self.plays += 1


def test_a_batch_stage_is_a_domain_for_compiled_stages():
    agent = EpsilonGreedy(epsilon=0.5), WatkinsQ(reward="reward", alpha=1, gamma=0)
    loop = closed_loop(Slots(prize=[1, -2, 3]), *agent, steps=80)
    events = run(loop.pipe(ops.to_list()))
    assert events[-1].values[:, 0].tolist() == [[0, 1], [0, -2], [0, 3]]
    assert [step["Slots.plays"][0] for step in events] == list(range(1, 81))
    assert run(loop).noise.tolist() == events[-1].noise.tolist()


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (np.ones((2, 3)), GraphError, "Odd must set reward to float of shape"),
        ([1, np.nan], RunError, "Run 1 failed: reward from Odd became NaN"),
    ],
)
def test_a_batch_stages_outputs_are_checked(value, error, message):
    class Odd(BatchStage):
        reward: float = writes()

        def step(self):
            self.reward = value

    with pytest.raises(error, match=message):
        run(closed_loop(Odd(), runs=2, steps=1))


def test_a_log_that_is_refused_at_the_first_step_leaves_every_file_alone(tmp_path):
    path = tmp_path / "earlier.csv"
    path.write_text("earlier results")
    logs = LogCSV(path), LogFrame(fields=["bonsu"])
    with pytest.raises(GraphError, match="Did you mean 'bonus'"):
        run(closed_loop(*curious_agent(), ops.map(lambda s: s.replace(bonus=1)), *logs, steps=3))
    assert path.read_text() == "earlier results"
