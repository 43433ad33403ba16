"""Warm starts, frozen stages, and tests of the greedy policy."""

import numpy as np
import pytest
from reactivex import operators as ops

from components import (
    UDE,
    EpsilonGreedy,
    GridWorld,
    MountainCar,
    Sarsa,
    TDLambda,
    TileCoder,
    WatkinsQ,
    evaluate,
)
from sinks import LogFrame, Return
from streams import GraphError, Stage, Table, closed_loop, frozen, memory, reads, run, writes

LINE = GridWorld("S..G")
LEARNER = WatkinsQ(reward="reward", optimism=3, alpha=0.5)


def test_first_values_replace_those_of_start_and_decide_the_first_action():
    right = np.eye(4)[[1] * 4]
    graph = LINE, EpsilonGreedy(epsilon=0), frozen(LEARNER), Return()
    last = run(closed_loop(*graph, runs=2, steps=9, initial={"values": [right, 1 - right]}))
    assert last.return_.tolist() == [3, 0]
    assert (last.values[0] == right).all()


def test_first_values_come_from_the_run_with_the_same_id(tmp_path):
    graph = LINE, EpsilonGreedy(epsilon=0.5)
    trained = run(closed_loop(*graph, LEARNER, runs=5, steps=30))
    trained.save(tmp_path / "a.npz")
    for initial in {"values": trained}, {"WatkinsQ": tmp_path / "a.npz"}:
        last = run(closed_loop(*graph, frozen(LEARNER), runs=[4, 1], steps=9, initial=initial))
        assert (last.values == trained.values[[4, 1]]).all()


@pytest.mark.parametrize(
    ("initial", "message"),
    [
        ({"value": 0}, "Did you mean 'values'"),
        ({"values": np.zeros((4, 3))}, r"needs values of shape \(4, 4\)"),
        ({"values": np.nan}, "must be finite"),
        ({"WatkinsQ": 0}, "needs an event or a saved file"),
    ],
)
def test_bad_first_values_are_refused(initial, message):
    with pytest.raises(GraphError, match=message):
        run(closed_loop(LINE, EpsilonGreedy(), LEARNER, steps=1, initial=initial))


class Rare(Stage):
    next_state: int = reads()
    rarity: float = writes()
    visits: Table = memory("states")

    def step(self):
        self.visits[self.next_state] += 1
        self.rarity = 1 / self.visits[self.next_state]


@pytest.mark.parametrize("debug", [False, True])
def test_a_frozen_signal_answers_from_the_table_that_it_was_given(debug):
    log, visits = LogFrame(), np.array([0, 1, 3, 7])
    graph = LINE, EpsilonGreedy(epsilon=1), LEARNER, frozen(Rare()), log
    last = run(closed_loop(*graph, steps=50, debug=debug, initial={"Rare.visits": visits}))
    assert (log.frame.rarity == 1 / (1 + visits[log.frame.next_state])).all()
    assert (last["Rare.visits"] == visits).all()


def test_tests_follow_the_greedy_policy_and_leave_the_training_alone():
    graph = [LINE, EpsilonGreedy(epsilon=1), TDLambda(), UDE(), LEARNER, Return()]
    loop, tests = closed_loop(*graph, runs=5, steps=3000, every=1000), []
    test = ops.do_action(lambda step: tests.append(evaluate(step, graph, Return(), steps=30)))
    last = run(loop.pipe(test))
    assert (last.values == run(loop).values).all()
    assert [each.return_.tolist() for each in tests] == [[10] * 5] * 3
    assert (tests[-1].values == last.values).all()
    assert evaluate(last, graph, episodes=4).steps_taken.tolist() == [12] * 5


def test_a_linear_learner_is_tested_on_its_features():
    learner = Sarsa(reward="reward", alpha=0.5 / 8, gamma=1, lambda_=0.9)
    graph = [MountainCar(), TileCoder(), EpsilonGreedy(epsilon=0), learner]
    early, late = (run(closed_loop(*graph, runs=4, steps=steps)) for steps in (1, 30_000))
    before, after = (evaluate(each, graph, episodes=1, steps=200) for each in (early, late))
    assert (before.steps_taken == 200).all()
    assert after.steps_taken.mean() < 200
    assert (after.values == late.values).all()
