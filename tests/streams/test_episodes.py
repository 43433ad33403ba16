"""Learners bootstrap through truncation and never through termination."""

from itertools import pairwise

import numpy as np
import pytest
from reactivex import operators as ops

from components import EpsilonGreedy, TDLambda, TimeLimit, WatkinsQ
from streams import BatchStage, Stage, closed_loop, reads, run, size, writes


class Corridor(Stage):
    """Action 0 goes left and 1 right. Going right from state 3 pays 1 and ends the episode.

    It then reports state 0, whose value a learner must not add.
    """

    states: int = size(4)
    actions: int = size(2)
    state: int = reads()
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    terminated: bool = writes()

    def reset(self):
        self.next_state = 1

    def step(self):
        reached = max(self.state + 2 * self.action - 1, 0)
        self.terminated = reached == 4
        self.reward = self.terminated
        self.next_state = reached % 4


class ArrayCorridor(BatchStage):
    states: int = size(4)
    actions: int = size(2)
    state: int = reads()
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    terminated: bool = writes()

    def reset(self, starting):
        self.next_state[starting] = 1

    def step(self):
        reached = np.maximum(self.state + 2 * self.action - 1, 0)
        self.terminated = self.reward = reached == 4
        self.next_state = reached % 4


Q_STAR = 0.9 ** np.array([[4, 3], [4, 2], [3, 1], [2, 0]])
AGENT = EpsilonGreedy(epsilon=0.8), WatkinsQ(reward="reward", alpha=0.5, gamma=0.9, lambda_=0.7)


@pytest.mark.parametrize("limit", [4, 1000])
def test_q_learning_finds_q_star(limit):
    last = run(closed_loop(Corridor(), TimeLimit(steps=limit), *AGENT, runs=20, steps=30_000))
    np.testing.assert_allclose(last.values, np.broadcast_to(Q_STAR, (20, 4, 2)), atol=1e-9)


def test_an_episode_starts_afresh_with_a_new_action_and_no_trace():
    predictor = TDLambda(lambda_=1)
    loop = closed_loop(Corridor(), TimeLimit(steps=5), *AGENT, predictor, steps=400)
    events = run(loop.pipe(ops.to_list()))
    starts = [b for a, b in pairwise(events) if a.terminated or a.truncated]
    assert {step.state[0] for step in [events[0], *starts]} == {1}
    assert {np.count_nonzero(step["TDLambda.trace.eligibility"]) for step in starts} == {1}
    assert any(step.terminated for step in events)
    assert any(step.truncated for step in events)
    for before, after in pairwise(events):
        if after not in starts:
            assert (after.state, after.action) == (before.next_state, before.next_action)


def test_episodes_are_the_same_however_the_graph_runs():
    def values(domain, *between, after=(), **settings):
        limited = domain, *between, TimeLimit(steps=6), *between, *AGENT
        loop = closed_loop(*limited, runs=5, steps=150, **settings)
        last = run(loop.pipe(*after, TDLambda(lambda_=0.9)))
        return last.values.tolist(), last["TDLambda.predictions"].tolist()

    fused, through = values(Corridor()), ops.map(lambda step: step)
    assert values(Corridor(), through) == fused
    assert values(Corridor(), after=[through]) == fused
    assert values(ArrayCorridor()) == fused
    assert values(Corridor(), debug=True) == fused


def test_an_rx_operator_can_end_an_episode():
    cut = ops.map(lambda step: step.replace(truncated=True) if step.t % 2 else step)
    events = run(closed_loop(Corridor(), cut, *AGENT, steps=40).pipe(ops.to_list()))
    assert {step.state[0] for step in events[::2]} == {1}
    assert 1 not in {step.state[0] for step in events[1::2]}


def test_every_stage_resets_even_if_the_domain_clears_its_flag():
    class Tidy(Corridor):
        def reset(self):
            self.next_state, self.terminated = 1, False

    many = [TDLambda(lambda_=1, td_error=f"error_{k}") for k in range(12)]
    last = run(closed_loop(Tidy(), *AGENT, *many, steps=200))
    assert last.error_11 == last.error_0 != 0
