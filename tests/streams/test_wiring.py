"""Wiring is checked before the first step, and fields can be renamed."""

import numpy as np
import pytest
from reactivex import operators as ops

from components import UDE, EpsilonGreedy, GridWorld, TDLambda, WatkinsQ
from scenarios.agent import curious_agent
from sinks import ActionCounts, LogFrame, Return
from streams import (
    GraphError,
    Part,
    Stage,
    Table,
    as_steps,
    closed_loop,
    memory,
    reads,
    run,
    size,
    writes,
)

BANDIT, POLICY, PREDICTOR, SIGNAL, LEARNER = curious_agent()[:5]
AGENT = BANDIT, POLICY, PREDICTOR, SIGNAL, LEARNER


class Wide(Stage):
    actions: int = size(5)

    def step(self):
        pass


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: closed_loop(BANDIT, POLICY, LEARNER),
            "WatkinsQ reads 'curiosity', which nobody writes",
        ),
        (lambda: closed_loop(BANDIT), "Add a stage that writes 'action' or 'next_action'"),
        (lambda: closed_loop(*AGENT, Return(reward="rewrd")), "Did you mean 'reward'"),
        (
            lambda: closed_loop(*AGENT, TDLambda(name="b")),
            r"both write 'td_error'. Rename one: TDLambda\(",
        ),
        (lambda: closed_loop(*AGENT, Wide(name="UDE", actions=3)), "Two stages are called UDE"),
        (
            lambda: closed_loop(*AGENT, Return(reward="values")),
            r"as one float, but WatkinsQ gives a table",
        ),
        (
            lambda: closed_loop(*AGENT, ActionCounts(action="reward")),
            "as one int, but CuriosityBandit gives one float",
        ),
        (lambda: closed_loop(BANDIT, POLICY, SIGNAL, PREDICTOR, LEARNER), "Put TDLambda first"),
        (lambda: closed_loop(*AGENT, Wide()), "Wide has 5 actions, but CuriosityBandit has 3"),
        (lambda: closed_loop(POLICY, LEARNER), "needs the size 'states'"),
        (lambda: closed_loop(*AGENT, LogFrame(fields=["xi"])), "Did you mean 'UDE.xi'"),
        (lambda: closed_loop(*AGENT, Return(total="t")), "cannot write a field called 't'"),
        (
            lambda: closed_loop(*curious_agent(epsilon=[0, 1]), runs=3),
            "epsilon has 2 values for 3 runs",
        ),
        (lambda: closed_loop(*curious_agent(epsilon=[])), "epsilon has 0 values"),
        (lambda: closed_loop(*AGENT, Return), r"Pass Return\(\) instead"),
        (lambda: closed_loop(*AGENT, lambda step: step.reward), "not a stage or an Rx operator"),
        (lambda: closed_loop(*AGENT, steps=0), "steps must be a whole number of at least 1, not 0"),
        (lambda: closed_loop(*AGENT, runs=[1, 1]), "different from each other"),
        (lambda: closed_loop(*AGENT, runs=10**12), "runs must be at most"),
        (
            lambda: closed_loop(ActionCounts(), sizes={"states": 10**9, "actions": 9}),
            "nobody writes",
        ),
        (
            lambda: closed_loop(ops.map(id), ActionCounts(), sizes={"states": 10**9, "actions": 9}),
            "limit is 16",
        ),
        (lambda: closed_loop(*AGENT, seed=-1), "seed must be"),
        (lambda: closed_loop(*AGENT, on_failure="flags"), "Did you mean 'flag'"),
        (lambda: closed_loop(Stage()), "has no step method"),
        (
            lambda: EpsilonGreedy(epsilon=[0.5, 1.5]),
            "epsilon must be at least 0 and at most 1, not 1.5",
        ),
        (lambda: EpsilonGreedy(epsilon=np.nan), "epsilon must be finite"),
        (lambda: EpsilonGreedy(epsilon="0.1"), "epsilon must be a number"),
        (lambda: EpsilonGreedy(epsilom=0.1), "Did you mean 'epsilon'"),
        (lambda: UDE(beta_0=0), "beta_0 must be above 0"),
        (lambda: UDE(reading="whit"), "Did you mean 'white'"),
        (lambda: WatkinsQ(reward=1.0), "give it another field's name"),
    ],
)
def test_a_bad_graph_is_refused_when_it_is_made(build, message):
    with pytest.raises(GraphError, match=message):
        build()


def test_settings_cannot_change_behind_a_graphs_back():
    epsilon = np.array([0.1, 0.2])
    policy = EpsilonGreedy(epsilon=epsilon)
    epsilon[:] = 9
    assert policy.epsilon.tolist() == [0.1, 0.2]
    with pytest.raises(AttributeError, match="Make a new stage"):
        policy.epsilon = 0.3


def test_many_renamed_predictors_each_behave_as_if_alone():
    gammas = np.linspace(0, 0.9, 24)
    many = [TDLambda(gamma=gamma, td_error=f"error_{k}") for k, gamma in enumerate(gammas)]
    last = run(closed_loop(*AGENT, *many, steps=50))
    for k, gamma in enumerate(gammas):
        alone = run(closed_loop(*AGENT, TDLambda(gamma=gamma, td_error="error"), steps=50))
        assert last[f"error_{k}"] == alone.error
    assert len({last[f"error_{k}"][0] for k in range(24)}) == 24


def test_a_delayed_input_is_the_previous_steps():
    class Count(Stage):
        before: int = reads(field="count", delayed=True)
        count: int = writes(initial=10)

        def step(self):
            self.count = self.before + 1

    assert run(closed_loop(Count(), steps=3)).count == 13


@pytest.mark.parametrize("debug", [False, True])
def test_stages_share_a_part(debug):
    class Tally(Part):
        visits: Table[int] = memory("actions")

        def add(self, action):
            self.visits[action] += 1

        def total(self):
            return self.visits.sum()

    class Writer(Stage):
        action: int = reads()
        tally: Tally = writes()

        def step(self):
            self.tally.add(self.action)

    class Reader(Stage):
        tally: Tally = reads()
        seen: int = writes()

        def step(self):
            self.seen = self.tally.total()

    assert run(closed_loop(*AGENT, Writer(), Reader(), steps=9, debug=debug)).seen == 9
    with pytest.raises(GraphError, match="Reader reads 'tally', a Tally, which no stage"):
        closed_loop(*AGENT, Reader())


def test_a_misspelt_input_does_not_fall_back_on_its_default():
    with pytest.raises(GraphError, match="reads 'ended', which nobody writes"):
        closed_loop(BANDIT, POLICY, WatkinsQ(reward="reward", terminated="ended"))


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: closed_loop(TDLambda(), runs=range(10**10)), "at most 50,000,000"),
        (lambda: as_steps(runs=10**10), "at most 50,000,000"),
        (lambda: closed_loop(*[TDLambda()] * 10_001), "at most 10,000"),
    ],
)
def test_a_size_past_its_limit_is_refused_before_any_work(make, limit):
    with pytest.raises(GraphError, match=limit):
        make()


def test_a_misspelt_argument_of_a_constructor_is_recognised():
    with pytest.raises(GraphError, match="Did you mean 'slip'"):
        GridWorld("SG", slp=0.1)
