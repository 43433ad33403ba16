"""Policies give their choice probabilities, whether they choose or follow a recording."""

from math import exp, log

import numpy as np
import pandas as pd
import pytest

import components as c
from sinks import LogFrame, LogLikelihood
from streams import GraphError, Loop, RunError, closed_loop, from_frame, run, size

COLUMNS = ["state", "action", "reward", "next_state", "terminated", "truncated", "next_action"]


class Lopsided(c.Policy):
    actions: int = size()

    def probability(self, action):
        return 0.7 if action == 0 else 0.3 / (self.actions - 1)


class Stubborn(c.Softmax):
    def step(self):
        self.next_action = 0


def learner():
    return c.WatkinsQ(reward="reward", alpha=0.5, gamma=0)


def test_three_trials_worked_by_hand():
    trials = {"action": [0, 1, 0], "reward": [1.0, 0.0, 1.0]}
    last = run(from_frame(trials).pipe(learner(), c.Logit(beta=2), LogLikelihood()))
    expected = log(0.5) + log(1 / (1 + exp(1))) + log(exp(1) / (1 + exp(1)))
    assert last.log_likelihood[0] == pytest.approx(expected)
    assert last.trials[0] == 3


def test_a_choice_too_unlikely_for_a_float_keeps_its_logarithm():
    source = from_frame({"action": [0, 1], "reward": [1000.0, 0.0]})
    last = run(source.pipe(learner(), c.Logit(beta=30), LogLikelihood()))
    assert last.log_likelihood[0] == pytest.approx(log(0.5) - 15_000)
    assert run(source.pipe(learner(), c.Greedy(), LogLikelihood())).log_likelihood[0] == -np.inf


@pytest.mark.parametrize(
    "agent",
    [
        (c.WatkinsQ(reward="reward", lambda_=0.5), c.Softmax(temperature=0.3)),
        (c.EpsilonGreedy(epsilon=0.5), c.WatkinsQ(reward="reward")),
        (c.SampleAverage(), c.UCB1()),
        (c.SampleAverage(), c.DecayingEpsilonGreedy(scale=50)),
        (Lopsided(),),
    ],
)
def test_the_same_stages_simulate_and_score(agent):
    world, log_ = (
        (c.GridWorld(["S.G"]), c.TimeLimit(steps=6)),
        LogFrame(fields=[*COLUMNS, "probability"]),
    )
    told = run(closed_loop(*world, *agent, LogLikelihood(), log_, runs=4, steps=500))
    trials = log_.frame
    scoring = from_frame(trials, by="run").pipe(*agent, LogLikelihood())
    assert isinstance(scoring, Loop)  # so that all the stages share one kernel
    assert run(scoring).log_likelihood == pytest.approx(told.log_likelihood, rel=1e-12)
    assert run(closed_loop(*world, *agent, runs=4, steps=500)).action.tolist() == [*told.action]
    if not isinstance(agent[-1], c.UCB1):  # under the true odds, 1 / p averages to the actions
        inverse = 1 / trials.probability
        assert abs(inverse.mean() - 4) < 4 * inverse.sem()


@pytest.mark.parametrize(
    ("policy", "reason"), [(c.BetaThompson(), "no closed form"), (Stubborn(), "its own `step`")]
)
def test_a_policy_without_probabilities_is_refused(policy, reason):
    source = from_frame({"action": [0, 1], "reward": [1.0, 0.0]})
    with pytest.raises(GraphError, match=reason):
        run(source.pipe(c.SampleAverage(), policy, LogLikelihood()))


def test_the_runs_of_many_subjects_share_vectors():
    trials = {"subject": [0, 0, 1, 1], "action": [0, 1, 1, 0], "reward": [1.0, 0.0, 1.0, 1.0]}
    source = from_frame(trials, by="subject", settings=24, workers=1)
    assert source.pipe(learner(), c.Logit(), LogLikelihood()).is_vectorised()


def test_a_choice_is_never_scored_in_another_state():
    trials = pd.DataFrame({"state": [0, 0], "action": [0, 1], "reward": 1.0, "next_state": 1})
    with pytest.raises(RunError, match="not the last row's next_state"):
        run(from_frame(trials).pipe(learner(), c.Logit(), LogLikelihood()))
