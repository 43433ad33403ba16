"""What a live view needs of a loop: a pace, changed copies, and parameters to take over."""

import numpy as np
import pytest
from reactivex import operators as ops
from reactivex.subject import BehaviorSubject

from components import EpsilonGreedy, RiverSwim, WatkinsQ
from sinks import LogFrame
from streams import (
    BatchStage,
    GraphError,
    Stage,
    closed_loop,
    for_all_runs,
    from_frame,
    parameter,
    run,
    steerable,
    writes,
)

GRAPH = RiverSwim(), EpsilonGreedy(epsilon=[0.2, 0.9]), WatkinsQ(reward="reward")


def test_a_pace_decides_the_events_and_nothing_else():
    loop, gaps = closed_loop(*GRAPH, steps=100), {0: 1, 1: 30, 31: 500}
    events = run(loop.paced(gaps.get).pipe(ops.to_list()))
    assert [step.t for step in events] == [0, 30, 99]
    assert (events[-1].values == run(loop).values).all()


def test_a_changed_loop_keeps_its_runs_and_can_resume():
    loop = closed_loop(*GRAPH, steps=100, seed=3)
    half = run(loop.changed(steps=50))
    assert half.t == 49
    assert (run(loop.changed(resume=half)).values == run(loop).values).all()
    assert len(loop.changed([GRAPH[0], EpsilonGreedy(), GRAPH[2]]).batch.run) == 2
    with pytest.raises(GraphError, match="is the total"):
        loop.changed(steps=10, resume=half)


class Derived(Stage):
    free: float = parameter(1.0)
    source: float = parameter(2.0)
    derived: float = parameter(0.0)
    total: float = writes()

    def among(self, neighbours):
        return self.changed(derived=2 * self.source)

    def step(self):
        self.total = self.free + self.source + self.derived


def test_a_parameter_that_is_used_in_advance_is_not_steerable():
    names = steerable([*GRAPH, Derived()], {})
    assert {"EpsilonGreedy.epsilon", "WatkinsQ.alpha", "Derived.free"} <= {*names}
    assert not {"WatkinsQ.optimism", "Derived.source", "Derived.derived"} & {*names}


@pytest.mark.parametrize("debug", [False, True])
def test_a_value_for_all_runs_gives_the_same_events_and_logs(debug):
    def steered(setting, value, logged=("EpsilonGreedy.epsilon", "action")):
        slider, log = BehaviorSubject(0.1), LogFrame(fields=logged)
        graph = GRAPH[0], EpsilonGreedy(epsilon=setting(slider)), GRAPH[2], log
        loop = closed_loop(*graph, runs=5, steps=60, every=20, debug=debug)
        return run(loop.pipe(ops.do_action(lambda _: slider.on_next(value)), ops.to_list())), log

    usual = steered(lambda slider: slider, 0.9)[1].frame
    assert steered(for_all_runs, 0.9)[1].frame.equals(usual)
    events, log = steered(for_all_runs, 0.9, ["action"])
    assert log.frame.action.equals(usual.action)
    assert [step["EpsilonGreedy.epsilon"].tolist() for step in events[:2]] == [[0.1] * 5, [0.9] * 5]
    with pytest.raises(GraphError, match="takes one number"):
        steered(for_all_runs, [0.9] * 5, ["action"])


class Scaled(BatchStage):
    scale: float = parameter(1.0)
    first: float = parameter(0.0)
    total: float = writes()

    def start(self):
        self.total += self.first

    def step(self):
        self.total = self.total + float(self.scale)


BY_NAME = ("weight",)


def test_a_parameter_is_steerable_through_a_decorator_or_by_its_name():
    class Wrapped(Scaled):
        weight: float = parameter(1.0)

        @np.errstate(all="ignore")
        def step(self):
            self.total = self.scale * sum(getattr(self, name) for name in BY_NAME)

    assert steerable([Wrapped()], {}) == ["Wrapped.scale", "Wrapped.weight"]


def test_a_recording_is_not_played_past_its_last_row():
    loop = from_frame({"reward": [1.0, 2.0, 3.0]}, debug=True)
    assert run(loop.changed(steps=1).changed(steps=3)).reward == 3
    with pytest.raises(GraphError, match="only 3"):
        loop.changed(steps=4)


def test_a_batch_stage_is_steered_by_one_number():
    assert steerable([Scaled()], {}) == ["Scaled.scale"]
    stage = Scaled(scale=for_all_runs(BehaviorSubject(2)))
    assert run(closed_loop(stage, runs=2, steps=3)).total.tolist() == [6, 6]
