"""What a live view needs of a loop: a pace, changed copies, and parameters to take over."""

import pytest
from reactivex import operators as ops

from components import EpsilonGreedy, RiverSwim, WatkinsQ
from streams import GraphError, Stage, closed_loop, parameter, run, steerable, writes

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
