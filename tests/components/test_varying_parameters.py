"""Built-in stages that look at their parameters as they are wired, or as they start."""

import numpy as np
import pytest

from components import (
    Chain,
    CountModel,
    EpsilonGreedy,
    Planner,
    RMax,
    TDLambda,
    WatkinsQ,
)
from streams import (
    GraphError,
    Varying,
    check_stage,
    closed_loop,
    from_frame,
    parameters,
    run,
    with_parameters,
)


def steady(value):
    return lambda t: value


def test_schedules_that_never_change_give_the_constants_runs():
    graph = [Chain(), WatkinsQ(reward="reward", lambda_=0.5, optimism=1), EpsilonGreedy()]
    steadied = {each.name: steady(each.setting) for each in parameters(graph)}
    scheduled = with_parameters(graph, steadied)
    assert isinstance(scheduled[1].gamma, Varying)
    ours, usual = (run(closed_loop(*each, runs=2, steps=500)) for each in (scheduled, graph))
    assert np.array_equal(ours["values"], usual["values"])


def test_a_discount_that_begins_at_zero_still_looks_ahead():
    rows = {"state": [0, 1, 0], "action": [0, 0, 0], "reward": [0.0, 4.0, 1.0]}
    rows |= {"next_state": [1, 0, 1], "next_action": [0, 0, 0]}
    predictor = TDLambda(alpha=1, gamma=lambda t: 0.5 if t == 2 else 0.0)
    assert run(from_frame(rows).pipe(predictor)).td_error == 1 + 0.5 * 4


def test_counts_fade_at_each_steps_own_rate():
    rates, states = [0.0, 0.0, 0.5, 0.25, 0.0, 0.1, 0.0], [0, 1, 1, 1, 1, 1, 0]
    rows = {"state": states, "action": [0] * 7, "next_state": states}
    last = run(from_frame(rows).pipe(CountModel(forgetting=lambda t: rates[t])))
    assert last.pair_count == pytest.approx([0.5 * 0.75 * 0.9])


def test_a_planner_asks_for_its_optimism_if_gamma_varies():
    graph = [Chain(), CountModel(), RMax(), Planner(gamma=steady(0.9)), EpsilonGreedy()]
    with pytest.raises(GraphError, match="Give it optimism"):
        closed_loop(*graph)
    closed_loop(*with_parameters(graph, {"Planner.optimism": 100}))


def test_check_stage_supplies_a_field_that_a_parameter_follows():
    check_stage(EpsilonGreedy(epsilon="boredom"))


def test_a_planner_refuses_a_prior_that_varies():
    with pytest.raises(GraphError, match="prior cannot vary"):
        closed_loop(Chain(), CountModel(), Planner(prior=steady(0.1)), EpsilonGreedy())
